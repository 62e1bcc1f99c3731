import json
import random

import pytest

from brewline.load.table import compaction
from tests.load.iceberg.support import stored, wait
from tests.load.merge.support import (
    COLUMNS,
    changes,
    expected,
    found,
    history,
    load,
    orders,
    shown,
    upload,
)
from tests.load.readings import step
from tests.load.sim.world import World


def test_the_greatest_row_of_each_key_is_shown_and_the_rest_is_history(world):
    assert changes(load(world, a="1,1,x,I 2,1,x,I 3,1,x,I")) == (3, 0, 0)
    output = load(world, b="1,2,y,U 2,2,,D 4,1,x,I 4,1,x,U")
    assert shown(world) == "1,2,y,U 3,1,x,I 4,1,x,U"
    assert history(world) == "1,1,x,I 2,1,x,I 2,2,,D 4,1,x,I"
    assert changes(output) == (1, 1, 1)
    assert output["counts"]["rows_read"] == output["counts"]["rows_loaded"] == 4


def test_a_late_older_row_changes_no_file_of_the_table_even_after_a_delete(world):
    load(world, b="1,5,x,U 2,5,x,D")
    before = [key for key, file in world.ledger("orders").files.items() if not file.history]
    assert changes(load(world, z="1,4,y,U 2,4,x,U 2,,x,U")) == (0, 0, 0)
    assert shown(world) == "1,5,x,U"
    assert [key for key, file in world.ledger("orders").files.items() if not file.history] == before


def test_a_replaced_file_gives_back_what_it_had_superseded(world):
    load(world, a="1,1,x,I 2,1,x,I 3,1,x,I 3,2,x,D 4,1,x,I")
    load(world, b="1,2,y,U 2,2,x,D 3,3,x,I 4,2,x,U")
    assert shown(world) == "1,2,y,U 3,3,x,I 4,2,x,U"
    assert changes(load(world, b="4,2,x,U")) == (1, 1, 1)
    assert shown(world) == "1,1,x,I 2,1,x,I 4,2,x,U"
    assert history(world) == "3,1,x,I 3,2,x,D 4,1,x,I"


def test_a_full_load_of_aws_dms_comes_before_its_changes_whatever_their_names(world):
    world.deploy(orders(order_by=None))
    load(world, **{"LOAD00000001": "1,,x,I 2,,x,I", "20260301-101500123": "1,,y,U 1,,z,U 2,,x,D"})
    assert shown(world) == "1,,z,U"


def test_of_two_json_records_on_one_line_the_second_wins(world):
    world.upload(
        "in/a.csv", '{"id":1,"version":1,"shop":"z","op":"U"}{"id":1,"version":1,"shop":"a","op":"U"}'
    )
    load(world)
    assert shown(world) == "1,1,a,U"


@pytest.mark.parametrize("engine", ["embedded", "databrew"])
def test_a_row_without_its_key_is_set_aside_with_its_line(world, engine):
    recipe = json.dumps([step("UPPER_CASE", sourceColumn="op")])
    world.deploy(
        orders(files={"recipes/r.json": recipe}, pipeline={"recipe": "recipes/r.json", "engine": engine})
    )
    counts = load(world, a="1,1,x,i ,1,x,i 2,1,x,d ,2,y,u")["counts"]
    assert shown(world) == "1,1,x,I"
    assert (counts["rows_loaded"], counts["rows_set_aside"]) == (2, 2)
    assert [(row["line"], row["column"], row["cause"]) for row in world.set_aside("orders")] == [
        (line, "id", "id is empty, and table.key needs it") for line in (3, 5)
    ]


def test_many_rows_without_a_key_do_not_cost_the_rest_of_their_file(world):
    load(world, a="1,1,x,I")
    load(world, b=" ".join([",1,x,I"] * 700 + ["2,1,x,I"] + [",1,x,I"] * 700))
    assert shown(world) == "1,1,x,I 2,1,x,I"
    assert len(world.set_aside("orders")) == 1400


def test_a_replacement_with_no_key_at_all_keeps_the_earlier_rows(world):
    load(world, a="1,1,x,I")
    assert load(world, a=",1,x,I")["counts"]["files_set_aside"] == 1
    assert shown(world) == "1,1,x,I"


@pytest.mark.parametrize("bad", ["2,1,x,maybe", pytest.param("2,0,x,1", marks=pytest.mark.e2e)])
def test_a_row_on_which_delete_when_fails_is_set_aside(world, bad):
    world.deploy(orders(delete_when="op::int / version = 1"))
    load(world, a=f"1,1,x,0 {bad} 3,1,x,1")
    assert shown(world) == "1,1,x,0"
    [row] = world.set_aside("orders")
    assert (row["line"], row["cause"].partition(":")[0]) == (3, "table.delete_when fails on a row")


@pytest.mark.parametrize(("pieces", "rows"), [(2, 10), (20, 5)])
def test_a_change_reads_and_writes_only_the_file_that_has_its_keys(world, pieces, rows):
    world.patch(compaction, "MERGE_FILE_ROWS", 10)
    world.patch(compaction, "MERGE_TABLE_PIECES", pieces)
    load(world, a=" ".join(f"{id_},1,x,I" for id_ in random.Random(0).sample(range(100), 100)))
    for version in (2, 3):
        files = {key for key, file in world.ledger("orders").files.items() if not file.history}
        reads = world.on_call(lambda call: call.operation == "get_object", lambda call: call.send(), 10**6)
        load(world, **{f"v{version}": f"41,{version},x,U 44,{version},x,U"})
        entry = world.ledger("orders").newest
        assert len(files) == 100 // rows
        assert [call.key for call in reads if "/data/" in call.key] == entry.removes
        assert [(file.holds, file.rows) for file in entry.files] == [("current", rows), ("superseded", 2)]


def test_a_rollback_takes_the_history_back_too(world):
    load(world, a="1,1,x,I 2,1,x,I")
    load(world, b="1,2,y,U")
    load(world, c="1,3,x,D 2,3,x,U")
    world.run("orders", rollback={"to_batch": 2, "head": 3})
    assert (shown(world), history(world)) == ("1,2,y,U 2,1,x,I", "1,1,x,I")
    load(world, c="2,0,x,U")
    assert (shown(world), history(world)) == ("1,2,y,U 2,1,x,I", "1,1,x,I 2,0,x,U")


def test_once_snapshots_expire_only_the_files_of_the_two_tables_are_stored(world):
    load(world, a="1,1,x,I 2,1,x,I")
    load(world, b="1,2,y,U 2,2,x,D")
    load(world, b="1,2,y,U")
    wait(world, days=8)
    load(world)
    used = [world.iceberg.files_in_use(world.pointer(name)) for name in ("orders", "orders_history")]
    assert stored(world) == used[0] | used[1]
    assert [
        len(world.iceberg.table(world.pointer(each)).snapshots()) for each in ("orders", "orders_history")
    ] == [1, 1]


def test_a_commit_to_the_history_by_another_writer_stops_the_run(world):
    load(world, a="1,1,x,I")
    world.catalog.iceberg["orders_history"]["Parameters"]["metadata_location"] = "s3://curated/theirs.json"
    upload(world, "b", "1,2,x,U")
    assert "another writer has committed to orders_history" in world.run("orders").cause
    assert shown(world) == "1,1,x,I"


def test_a_new_key_needs_a_new_version_which_merges_the_rows_of_expired_files_again(world):
    load(world, a="1,1,x,I 1,2,y,U 1,3,y,U 2,1,,I")
    world.runtime("orders").raw.delete(["in/a.csv"])
    world.deploy(orders(key=["id", "shop"]))
    assert "table.key would change" in world.run("orders").cause
    world.deploy(orders(key=["id", "shop"], version=2))
    load(world)
    assert (shown(world), history(world)) == ("1,1,x,I 1,3,y,U", "1,2,y,U 2,1,,I")


def test_an_append_table_becomes_a_merge_table_and_back_with_its_raw_files_gone(world):
    append = {"mode": "append", "key": None, "order_by": None, "delete_when": None}
    world.deploy(orders(**append))
    load(world, a="1,1,x,I 1,2,y,U 2,1,x,D")
    world.runtime("orders").raw.delete(["in/a.csv"])
    world.deploy(orders(version=2))
    load(world)
    assert (shown(world), history(world)) == ("1,2,y,U", "1,1,x,I 2,1,x,D")
    world.deploy(orders(**append, version=3))
    load(world)
    assert shown(world) == "1,1,x,I 1,2,y,U 2,1,x,D"


def test_a_renamed_and_widened_key_still_finds_its_rows(world):
    world.deploy(orders({**COLUMNS, "id": "int"}))
    load(world, a="1,1,x,I 2,1,x,D 3,1,x,I")
    columns = {"number": {"type": "long", "aliases": ["id"]}, **COLUMNS}
    del columns["id"]
    world.deploy(orders(columns, key=["number"], renamed={"number": "id"}))
    load(world, b="1,2,x,U 2,0,x,U")
    assert shown(world, columns=columns) == "1,2,x,U 3,1,x,I"


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.e2e) for seed in range(2, 20))]
)
def test_the_result_depends_only_on_the_files(seed):
    chance, files = random.Random(seed), {}
    key = chance.choice([["id"], ["id", "shop"]])
    partitionings = [[], ["shop"], ["bucket(3, id)"], ["op"]]

    def row():
        shop = chance.choice(["x", "y", "x", ""] if key == ["id"] else ["x", "y"])
        return f"{chance.randrange(12)},{chance.choice(['', 1, 2, 3])},{shop},{chance.choice('IUUD')}"

    with World(seed) as world:
        world.patch(compaction, "MERGE_FILE_ROWS", chance.choice([4, 100]))
        world.patch(compaction, "MERGE_TABLE_PIECES", 2)
        world.patch(compaction, "MAX_SMALL_FILES", chance.choice([1, 5]))
        for turn in range(6):
            if turn == 0 or chance.random() < 0.2:
                project = orders(key=key, partition_by=chance.choice(partitionings))
                world.deploy(project, batch_files=chance.choice([1, 10]))
            new = {
                name: " ".join(row() for _ in range(chance.randrange(9))) for name in chance.sample("abcd", 2)
            }
            before = len(found(world)[0])
            inserted, _, deleted = changes(load(world, **new))
            files |= new
            assert found(world) == expected(files, key)
            assert len(found(world)[0]) - before == inserted - deleted
