"""Changes in place, the conversion of a plain table, and new versions. Raw files are gone before each change."""

import json

import pytest

from brewline.errors import ConfigError
from brewline.load.takeover import check_return, check_rows_at_risk
from tests.load.iceberg.support import iceberg, load, roll_back, stored, wait, watch
from tests.load.readings import csv, ids, project, step


def expire(world, *names):
    for name in names:
        world.s3.remove("raw", f"in/{name}.csv")


def rename(old, new):
    return step("RENAME", sourceColumn=old, targetColumn=new)


def plain(table=None, **options):
    return project(table={"format": "parquet", **(table or {})}, **options)


@pytest.fixture
def loaded(world):
    load(world, a="a1,mon,1 a2,tue,2", b="b1,mon,3")
    expire(world, "a", "b")
    return world


def test_a_renamed_column_keeps_its_values_through_a_replacement(loaded):
    steps = [rename("amount", "total"), rename("day", "weekday")]
    table = {"renamed": {"total": "amount", "weekday": "day"}, "partition_by": ["weekday"]}
    loaded.deploy(iceberg(table, steps=steps))
    assert 'column "amount" was renamed to "total"' in loaded.load()["notices"]
    assert loaded.rows("id", "total") == [("a1", 1), ("a2", 2), ("b1", 3)]
    load(loaded, a="a3,mon,4")
    assert loaded.rows("id", "total", "weekday") == [("a3", 4, "mon"), ("b1", 3, "mon")]


def test_a_column_that_is_dropped_and_added_again_does_not_get_its_old_values_back(loaded):
    loaded.deploy(iceberg(steps=[step("DELETE", sourceColumns=json.dumps(["amount"]))]))
    loaded.load()
    loaded.deploy(iceberg())
    load(loaded, a="a3,mon,4")
    assert loaded.rows("id", "amount") == [("a3", 4), ("b1", None)]


@pytest.mark.parametrize(
    ("old", "new", "rewritten"),
    [
        ("int", "long", False),
        ("decimal(5,1)", "decimal(12,1)", False),
        ("float", "double", True),
        ("decimal(5,1)", "decimal(30,1)", True),
    ],
)
def test_a_type_is_widened(empty_world, old, new, rewritten):
    world = empty_world
    world.deploy(iceberg(columns={"amount": old}))
    load(world, a="a1,mon,1 a2,tue,2", b="b1,mon,3")
    expire(world, "a", "b")
    before, seen = set(world.ledger().files), watch(world, "id")
    world.deploy(iceberg(columns={"amount": new}), batch_files=1)
    world.load()
    assert (before.isdisjoint(world.ledger().files), len(seen)) == (rewritten, 1)
    load(world, a="a3,mon,5000000000")
    assert world.rows("id", "amount", where="amount > 2") == [("a3", 5_000_000_000), ("b1", 3)]


@pytest.mark.parametrize("drops_the_column", [False, True])
def test_new_partitioning_still_finds_a_replaced_files_rows(loaded, drops_the_column):
    steps = [step("DELETE", sourceColumns=json.dumps(["day"]))] * drops_the_column
    loaded.deploy(iceberg({"partition_by": ["bucket(4, id)"]}, steps=steps))
    load(loaded, c="c1,mon,1")
    assert ids(loaded) == "a1 a2 b1 c1"
    assert len(loaded.iceberg.table(loaded.pointer()).specs()) == (1 if drops_the_column else 2)
    load(loaded, a="a3,wed,1")
    assert ids(loaded) == "a3 b1 c1"


def test_a_snapshot_table_can_be_partitioned_more_finely_but_not_more_coarsely(world):
    world.deploy(iceberg({"mode": "snapshot"}))
    load(world, a="a1,mon,1 a2,mon,2")
    world.deploy(iceberg({"mode": "snapshot", "partition_by": ["day", "amount"]}))
    load(world, a="b1,mon,1")
    assert ids(world) == "a2 b1"
    world.deploy(iceberg({"mode": "snapshot"}))
    assert "table.version: 2" in world.run().cause


@pytest.mark.parametrize(
    ("table", "steps", "message"),
    [
        (
            {"renamed": {"id": "recipe"}},
            [step("DELETE", sourceColumns='["id"]'), rename("recipe", "id")],
            "already",
        ),
        (
            {"renamed": {"secret": "id"}, "access": {"roles": {"analyst": "all"}}},
            [rename("id", "secret"), step("DUPLICATE", sourceColumn="day", targetColumn="id")],
            "was the name of another column",
        ),
    ],
)
def test_a_name_cannot_pass_from_one_column_to_another_unseen(loaded, table, steps, message):
    loaded.deploy(iceberg(table, steps=steps))
    assert message in loaded.run().cause
    assert ids(loaded) == "a1 a2 b1"


def test_a_plain_table_is_converted_whole_and_its_folder_is_emptied_later(empty_world):
    world = empty_world
    world.deploy(plain())
    load(world, a="a1,mon,1 a2,,2", b="b1,mon,3")
    load(world, c="c1,x/y,4")
    expire(world, "a", "b")
    rows = [("a1", "mon", 1), ("a2", None, 2), ("b1", "mon", 3), ("c1", "x/y", 4)]
    world.deploy(iceberg(), batch_files=2)
    seen = watch(world, "id", "day", "amount")
    output = world.load()
    assert (seen, output["counts"]["files_loaded"]) == ([rows], 0)
    assert any(
        "The plain folder s3://curated/readings/ gets no new rows" in each for each in output["notices"]
    )
    assert "written again" in roll_back(world, 1).cause
    load(world, a="a3,mon,1")
    assert ids(world) == "a3 b1 c1"
    wait(world, 8)
    world.load()
    assert not [url for url in stored(world) if url.startswith("s3://curated/readings/")]
    assert ids(world) == "a3 b1 c1"


@pytest.mark.parametrize("old", [plain, iceberg])
@pytest.mark.parametrize("new", [plain, iceberg])
def test_a_new_version_takes_over_the_rows_of_files_that_are_gone_or_unreadable(empty_world, old, new):
    world = empty_world
    world.deploy(old())
    load(world, a="a1,mon,1 a2,tue,2", b="b1,mon,3", c="c1,wed,4", d="d1,mon,5", e="e1,mon,6")
    expire(world, "a", "c")
    world.upload("in/d.csv", "nonsense")
    world.deploy(new({"version": 2}, recipe="r1", columns={"amount": "double"}), batch_files=1)
    check_rows_at_risk(world.runtime(), world.ledger())
    seen = watch(world, "id", "recipe")
    world.load()
    assert seen[-1] == [("a1", "r0"), ("a2", "r0"), ("b1", "r1"), ("c1", "r0"), ("d1", "r0"), ("e1", "r1")]
    if new is iceberg:
        assert seen == [[(id_, "r0") for id_, _ in seen[-1]], seen[-1]]
    load(world, a="a3,wed,1.5", c="c1,wed,4", d="d2,mon,1")
    assert world.rows("id", "amount") == [("a3", 1.5), ("b1", 3), ("c1", 4), ("d2", 1), ("e1", 6)]


def test_a_version_that_never_became_whole_is_passed_over(loaded):
    loaded.deploy(iceberg({"version": 2}))
    loaded.upload("in/c.csv", csv("c1,mon,1"))
    loaded.on_call(lambda call: call.is_commit and call.key.endswith("2.json"), lambda call: call.die())
    assert loaded.run().status == "FAILED"
    expire(loaded, "c")
    assert ids(loaded) == "a1 a2 b1"
    loaded.deploy(iceberg({"version": 3}))
    loaded.load()
    assert ids(loaded) == "a1 a2 b1 c1"


def test_a_file_with_no_good_row_keeps_its_earlier_rows_in_a_new_version(loaded):
    loaded.deploy(iceberg({"version": 2}))
    assert ids(loaded) == "a1 a2 b1"
    load(loaded, a="a3,mon,x")
    assert ids(loaded) == "a1 a2 b1"
    assert "every row is bad" in loaded.ledger().lookup(["in/a.csv"])[0].problem


def test_a_file_that_arrives_just_before_the_takeover_keeps_its_rows_until_it_is_read(loaded):
    loaded.deploy(iceberg({"version": 2}))
    loaded.before("Cleanup", lambda _: loaded.upload("in/a.csv", "nonsense"))
    load(loaded, c="c1,mon,1")
    loaded.load()
    assert ids(loaded) == "a1 a2 b1 c1"


def test_a_commit_that_reaches_the_old_version_in_mid_takeover_doubles_nothing(empty_world):
    world = empty_world
    world.deploy(iceberg({"mode": "snapshot"}))
    load(world, a="a1,mon,1 a2,tue,2")
    world.upload("in/a.csv", csv("a3,mon,1"))
    late = world.on_call(lambda call: call.is_commit, lambda call: call.die(), times=99)
    assert world.run().status == "FAILED"
    world.around_call = lambda call: call.send()
    world.deploy(iceberg({"mode": "snapshot", "version": 2}), batch_files=1)
    world.on_call(lambda call: call.is_commit, lambda call: (call.send(), late[0].send())[0])
    load(world, a="a4,wed,1")
    assert ids(world) == "a1 a2 a4"


def test_files_that_were_moved_before_the_new_version_are_not_doubled(loaded):
    loaded.upload("new/a.csv", csv("a1,mon,1", "a2,tue,2"))
    loaded.deploy(iceberg({"version": 2}, source={"path": "new/<.*>.csv"}))
    loaded.load()
    assert ids(loaded) == "a1 a2 b1"


@pytest.mark.parametrize("format_", [plain, iceberg])
def test_a_new_version_keeps_a_snapshots_earlier_partitions(empty_world, format_):
    world = empty_world
    world.deploy(format_({"mode": "snapshot"}))
    load(world, a="a1,mon,1")
    load(world, a="a2,tue,2")
    world.deploy(format_({"mode": "snapshot", "version": 2}, recipe="r1"), batch_files=1)
    world.load()
    assert world.rows("id", "recipe") == [("a1", "r0"), ("a2", "r1")]


def test_rows_that_do_not_convert_need_the_users_word(empty_world):
    world = empty_world
    world.deploy(iceberg(columns={"amount": "double"}))
    load(world, a="a1,mon,1 a2,tue,2.5", b="b1,mon,3")
    expire(world, "a")
    world.deploy(iceberg({"version": 2}))
    with pytest.raises(ConfigError, match=r"2 rows .* from double to int.* `may_lose_rows: 2`"):
        check_rows_at_risk(world.runtime(), world.ledger())
    assert "may_lose_rows" in world.run().cause
    assert ids(world) == "a1 a2 b1"
    world.deploy(iceberg({"version": 2, "may_lose_rows": 2}))
    check_rows_at_risk(world.runtime(), world.ledger())
    assert any("lost 1" in notice for notice in world.load()["notices"])
    assert world.rows("id", "amount") == [("a1", 1), ("b1", 3)]


def test_going_back_to_a_version_needs_the_users_word_for_files_that_came_and_went(loaded):
    loaded.deploy(iceberg({"version": 2}))
    load(loaded, c="c1,mon,1 c2,mon,1", d="d1,mon,1")
    loaded.deploy(iceberg())
    check_return(loaded.runtime(), loaded.ledger(), 2)
    expire(loaded, "c")
    with pytest.raises(ConfigError, match="version 2 has 2 rows"):
        check_return(loaded.runtime(), loaded.ledger(), 2)
    loaded.deploy(iceberg({"may_lose_rows": 2}))
    check_return(loaded.runtime(), loaded.ledger(), 2)
    loaded.load()
    assert ids(loaded) == "a1 a2 b1 d1"


@pytest.mark.parametrize(
    ("before", "after", "mode"),
    [(plain, plain, "replace"), (iceberg, plain, "replace"), (iceberg, iceberg, "append")],
)
def test_a_new_version_that_would_empty_a_replace_table_needs_the_users_word(
    empty_world, before, after, mode
):
    world = empty_world
    world.deploy(before({"mode": "replace"}))
    load(world, a="a1,mon,1 a2,tue,1")
    world.deploy(after({"mode": mode, "version": 2}))
    check_rows_at_risk(world.runtime(), world.ledger())
    expire(world, "a")
    world.upload("in/notes.txt", "not a file of the source")
    with pytest.raises(ConfigError, match=r"2 rows cannot be loaded from raw again.* `may_lose_rows: 2`"):
        check_rows_at_risk(world.runtime(), world.ledger())
    world.deploy(after({"mode": mode, "version": 2, "may_lose_rows": 2}))
    check_rows_at_risk(world.runtime(), world.ledger())


def test_a_new_version_of_a_replace_table_with_no_file_left_does_not_pass_for_built(world):
    world.deploy(iceberg({"mode": "replace"}))
    load(world, a="a1,mon,1")
    expire(world, "a")
    world.deploy(iceberg({"mode": "replace", "version": 2}))
    assert "the table was kept as it is" in world.run().cause
    assert ids(world) == "a1"


def test_a_run_that_loses_the_lock_before_its_takeover_ends_only_once_the_table_is_whole(loaded):
    loaded.deploy(iceberg({"version": 2}))
    loaded.upload("in/c.csv", csv("c1,mon,1"))

    def let_another_run_in(call):
        call.send()
        loaded.start()
        call.stall(5)

    loaded.on_call(
        lambda call: call.operation == "delete_object" and "/lock/" in call.key, let_another_run_in
    )
    loaded.on_call(
        lambda call: call.is_commit and call.key.endswith("2.json"),
        lambda call: call.stall(60) or call.send(),
    )
    first, seen = loaded.start(), []
    loaded.scheduler.spawn(lambda: (loaded.scheduler.join(first.actor), seen.append(ids(loaded))))
    loaded.scheduler.run()
    assert (first.status, seen) == ("SUCCEEDED", ["a1 a2 b1 c1"])
