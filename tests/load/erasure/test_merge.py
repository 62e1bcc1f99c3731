"""Erasure in a merge table. Its `shop` stands for the person."""

import pytest

from brewline.load import replay
from tests.load.merge.support import history, load, orders, shown
from tests.load.sim.erasures import ask, erase, holding

pytestmark = pytest.mark.e2e

# 1 became hers, 2 was hers once, 3 was deleted as hers, and 4 was deleted as hers and then came back.
FIRST = "1,1,bob,I 2,1,annette,I 3,1,bob,I 4,1,annette,D 5,1,bob,I"
SECOND = "1,2,annette,U 2,2,bob,U 3,2,annette,D 4,2,bob,I"
LEFT = "2,2,bob,U 4,2,bob,I 5,1,bob,I"


@pytest.fixture
def loaded(world):
    world.deploy(orders(), batch_files=1)
    load(world, a=FIRST, b=SECOND)
    assert any("/history/" in place for place in holding(world, "annette"))
    return world


def test_her_keys_lose_every_version_and_no_superseded_row_comes_back(loaded):
    found = erase(loaded, "shop", ["annette"], name="orders").found
    assert (shown(loaded), history(loaded), holding(loaded, "annette")) == (LEFT, "", [])
    assert (found.rows, found.history_rows) == ({1: 6}, 5)
    replay.request(loaded.runtime("orders"), replay.Replay(head=loaded.ledger("orders").head))
    assert load(loaded)["counts"]["rows_erased"] == 6
    assert (shown(loaded), history(loaded), holding(loaded, "annette")) == (LEFT, "", [])


def test_a_bad_row_is_set_aside_though_every_row_that_the_table_had_is_erased(world):
    world.deploy(orders())
    load(world, a="1,1,annette,I")
    erase(world, "shop", ["annette"], name="orders")
    counts = load(world, b="2,1,annette,I ,1,bob,I")["counts"]
    assert (counts["rows_erased"], counts["rows_set_aside"], shown(world)) == (1, 1, "")


def test_an_erased_row_does_not_vouch_for_a_replacement_whose_other_rows_all_fail(loaded):
    erase(loaded, "shop", ["annette"], name="orders")
    assert load(loaded, a=",1,annette,I ,1,bob,I")["counts"]["files_set_aside"] == 1
    assert shown(loaded) == LEFT


def test_a_commit_that_lands_while_the_next_run_prepares_the_same_files_wins(loaded):
    late = loaded.on_call(lambda call: call.is_commit, lambda call: call.die(), times=99)
    ask(loaded, "shop", ["annette"], name="orders")
    assert loaded.run("orders").status == "FAILED"
    loaded.around_call = lambda call: call.send()
    loaded.before("PrepareSlice", lambda _: late[0].send())
    assert "another run committed batch 3 first" in loaded.run("orders").cause
    load(loaded)
    assert (shown(loaded), history(loaded), holding(loaded, "annette")) == (LEFT, "", [])


def test_a_version_that_is_still_to_be_built_learns_her_keys_first(loaded):
    loaded.s3.remove("raw", "in/b.csv")
    loaded.deploy(orders(version=2))
    erase(loaded, "shop", ["annette"], name="orders")
    assert (shown(loaded), history(loaded), holding(loaded, "annette")) == (LEFT, "", [])


def test_a_request_that_comes_in_the_middle_of_a_replay_still_finds_her_keys(loaded):
    replay.request(
        loaded.runtime("orders"), replay.Replay(head=loaded.ledger("orders").head, path="in/b.csv")
    )
    loaded.before("Review", lambda _: ask(loaded, "shop", ["annette"], name="orders"))
    load(loaded)
    load(loaded)
    assert (shown(loaded), history(loaded), holding(loaded, "annette")) == (LEFT, "", [])


def test_an_erased_file_gives_back_what_it_had_superseded(loaded):
    erase(loaded, file="in/b.csv", name="orders")
    assert (shown(loaded), history(loaded)) == (
        "1,1,bob,I 2,1,annette,I 3,1,bob,I 5,1,bob,I",
        "4,1,annette,D",
    )
