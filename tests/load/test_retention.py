"""table.retention, through whole runs. Each world starts on 2025-03-08, and `day` is the column that counts."""

import json
from collections import Counter

import pytest

from brewline.commands.operate.file_status import file_status
from brewline.load import replay
from brewline.load.entry import Counts
from brewline.load.table import spans
from tests.load.iceberg.support import load, roll_back, wait
from tests.load.readings import ids, project, step
from tests.load.sim.world import World
from tests.load.test_jams import OVERFLOW

FORMATS = ["parquet", "iceberg"]


@pytest.fixture
def world():
    with World() as world:
        yield world


def keeping(keep, format_="iceberg", day="date", column="day", steps=(), **table):
    retention = {"retention": {"column": column, "keep": keep}} if keep else {}
    table = {"format": format_, "partition_by": [], **retention, **table}
    return project(table=table, columns={"day": day}, steps=steps)


def counts(output):
    """Those that are not zero, which must account for every row."""
    each = Counts(**output["counts"])
    gone = each.rows_removed + each.rows_set_aside + each.rows_too_old
    assert each.rows_read + each.rows_added == each.rows_loaded + gone
    return {name.removeprefix("rows_"): count for name, count in each if count and name.startswith("rows_")}


def records(world):
    return {each.key[3:-4]: (each.rows_loaded, each.rows_expired) for each in world.ledger().sources()}


def table_reads(world):
    """Returns the calls that read a data file from now on."""
    return world.on_call(
        lambda call: call.operation == "get_object" and call.key.startswith("readings") and is_data(call),
        lambda call: call.send(),
        times=1000,
    )


def is_data(call):
    return call.parameters["Bucket"] == "curated" and call.key.endswith(".parquet")


def delete_raw(world):
    world.runtime().raw.delete(world.s3.keys("raw", ""))


@pytest.mark.parametrize("format_", FORMATS)
def test_late_rows_are_counted_and_the_rest_go_at_midnight_of_their_day(world, format_):
    world.deploy(keeping("7 days", format_, day="timestamp"))
    late = "late,2025-02-28T23:59:59.999,1 first,2025-03-01T00:00:00,1 last,2025-03-01T23:59:59.999,1"
    output = load(
        world, a=f"{late} undated,,1 bad,x,1 filtered,2025-03-05T00:00:00,-1", b="b,2025-03-02T00:00:00,1"
    )
    assert counts(output) == {"read": 7, "loaded": 4, "too_old": 1, "set_aside": 1, "removed": 1}
    assert ids(world) == "b first last undated"

    wait(world, 0.99)
    assert world.load()["committed"] == []
    wait(world, 0.01)
    output = world.load()
    assert (output["outcome"], output["chores"], counts(output)) == (
        "nothing_new",
        ["retention"],
        {"expired": 2},
    )
    assert ids(world) == "b undated"
    assert records(world) == {"a": (1, 3), "b": (1, 0)}
    wait(world, 1000)
    world.load()
    assert ids(world) == "undated"


@pytest.mark.parametrize("day", ["2025-03-08", "2025-01-01"])
def test_a_row_that_fails_the_recipe_is_set_aside_though_all_earlier_rows_are_past_their_time(world, day):
    world.deploy(keeping("7 days", steps=[OVERFLOW]))
    load(world, a=f"a,{day},1")
    wait(world, 10)
    world.load()
    assert counts(load(world, b="b,2025-03-18,10")) == {"read": 1, "set_aside": 1}


def test_a_quiet_run_makes_the_calls_of_a_table_without_retention():
    calls = []
    for keep in (None, "7 days"):
        with World() as world:
            world.deploy(keeping(keep))
            load(world, a="a,2025-03-01,1 b,2025-03-08,1")
            before = Counter(world.calls)
            assert world.load()["committed"] == []
            calls.append(world.calls - before)
    assert calls[0] == calls[1]


@pytest.mark.parametrize(("format_", "partition"), [("parquet", "day"), ("iceberg", "month(day)")])
@pytest.mark.e2e
def test_whole_files_go_unread_unless_only_reading_tells_whose_rows_they_are(world, format_, partition):
    world.deploy(keeping(None, format_, partition_by=[partition]))
    load(world, a="a1,2024-11-05,1 a2,2024-11-05,1", b="b1,2024-11-05,1", c="c1,2024-12-05,1 c2,2025-03-05,1")
    load(world, d="d1,2025-01-05,1 d2,2025-01-05,1 d3,2025-03-05,1", e="e1,2025-01-05,1")
    reads = table_reads(world)
    world.deploy(keeping("66 days", format_, partition_by=[partition]))
    assert counts(world.load()) == {"expired": 4}
    assert (reads, ids(world)) == ([], "c2 d1 d2 d3 e1")
    assert records(world) == {"a": (0, 2), "b": (0, 1), "c": (1, 1), "d": (3, 0), "e": (1, 0)}

    wait(world, 40)
    assert counts(world.load()) == {"expired": 3}
    assert (len({call.key for call in reads}), ids(world)) == (1, "c2 d3")
    assert records(world) == {"a": (0, 2), "b": (0, 1), "c": (1, 1), "d": (1, 2), "e": (0, 1)}
    assert len(world.catalog.partitions["readings"]) == (format_ == "parquet")


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.e2e
def test_files_from_before_the_setting_are_measured_once_by_their_footers(world, format_):
    world.deploy(keeping(None, format_))
    load(world, a="a1,2025-03-01,1 a2,2025-03-02,1")
    load(world, b="b1,2025-03-08,1")
    reads = table_reads(world)
    world.deploy(keeping("7 days", format_))
    assert counts(world.load()) == {}
    assert world.load()["committed"] == []
    wait(world, 2)
    assert counts(world.load()) == {"expired": 2}
    assert ids(world) == "b1"
    assert ["Range" in call.parameters for call in reads] == [True, True]


@pytest.mark.e2e
def test_a_long_footer_a_missing_file_and_a_wrong_span_hold_up_no_run(world):
    world.patch(spans, "_USUAL_FOOTER_BYTES", 16)
    world.deploy(keeping(None, "parquet"))
    for name, day in (("lost", 8), ("swapped", 1), ("young", 8), ("old", 1)):
        load(world, **{name: f"{name},2025-03-0{day},1 undated,,1"})
    lost, swapped, young, _ = world.table_files()
    world.s3.remove("curated", lost)
    world.deploy(keeping("7 days", "parquet"))
    world.load()
    assert lost not in world.ledger().files
    world.s3.store("curated", swapped, world.table_files()[young])
    wait(world, 1)
    assert counts(world.load()) == {"expired": 1}
    assert world.load()["committed"] == []


@pytest.mark.e2e
@pytest.mark.parametrize("format_", FORMATS)
def test_a_large_purge_takes_several_batches_and_goes_on_after_a_crash(world, format_):
    world.deploy(keeping("7 days", format_, partition_by=["id"]), batch_files=2)
    load(world, a=" ".join(f"{id_},2025-03-0{day},1" for id_ in "abcde" for day in (1, 8)))
    wait(world, 1)
    world.on_call(lambda call: call.operation == "copy_object", lambda call: call.die(), times=100)
    assert world.run().status == "FAILED"
    world.around_call = lambda call: call.send()
    assert len(world.load()["committed"]) == 2
    assert (ids(world), records(world)) == ("a b c d e", {"a": (5, 5)})


@pytest.mark.parametrize(("format_", "mode"), [("parquet", "replace"), ("iceberg", "snapshot")])
@pytest.mark.e2e
def test_a_rebuilt_table_loses_rows_though_its_files_are_the_same(world, format_, mode):
    table = {"mode": mode, "partition_by": ["id"]}
    world.deploy(keeping("7 days", format_, **table))
    output = load(world, a="late,2025-02-01,1 a,2025-03-01,1 a,2025-03-08,1 b,2025-03-01,1")
    assert counts(output) == {"read": 4, "loaded": 3, "too_old": 1}
    wait(world, 1)
    assert counts(world.load()) == {"expired": 2}
    assert ids(world) == "a"
    world.deploy(keeping("1 year", format_, **table))
    world.load()
    assert ids(world) == "a a b late"


def test_rows_expire_though_the_load_fails(world):
    world.deploy(keeping("7 days", mode="replace"))
    load(world, a="a,2025-03-01,1 b,2025-03-08,1")
    delete_raw(world)
    wait(world, 1)
    assert (world.run().status, ids(world)) == ("FAILED", "b")


@pytest.mark.e2e
def test_a_merge_is_as_if_the_rows_had_never_been_in_the_files(world):
    world.deploy(keeping("7 days", mode="merge", key=["id"], order_by=["amount"]))
    load(world, a="a,2025-03-01,1 a,2025-03-08,2 b,2025-03-08,1 b,2025-03-01,2 c,2025-03-01,1 c,2025-03-01,2")
    assert counts(load(world, b="a,2025-02-01,9"))["too_old"] == 1
    assert world.rows("id", "amount") == [("a", 2), ("b", 2), ("c", 2)]
    wait(world, 1)
    assert counts(world.load()) == {"expired": 4}
    assert world.rows("id", "amount") == [("a", 2), ("b", 1)]
    assert world.rows("id", name="readings_history") == []
    assert records(world) == {"a": (2, 4), "b": (0, 1)}


@pytest.mark.e2e
def test_a_longer_keep_brings_rows_back_only_through_a_rollback_or_a_replay(world):
    world.deploy(keeping("7 days"))
    load(world, a="late,2025-02-01,1 a,2025-03-01,1 b,2025-03-08,1")
    wait(world, 1)
    world.load()
    assert roll_back(world, 1).status == "SUCCEEDED"
    assert (ids(world), records(world)) == ("a b", {"a": (2, 1)})
    assert counts(world.load()) == {"expired": 1}

    world.deploy(keeping("1 year"))
    assert world.load()["committed"] == []
    roll_back(world, 1)
    world.load()
    assert ids(world) == "a b"
    replay.request(world.runtime(), replay.Replay(head=world.ledger().head))
    world.load()
    assert (ids(world), records(world)) == ("a b late", {"a": (3, 0)})


def test_a_replacement_takes_the_rows_that_a_purge_left(world):
    world.deploy(keeping("7 days"))
    load(world, a="a1,2025-03-01,1 a2,2025-03-08,1", b="b,2025-03-08,1")
    wait(world, 1)
    assert counts(load(world, a="a3,2025-01-01,1")) == {"expired": 1, "read": 1, "too_old": 1}
    assert ids(world) == "b"
    found = file_status(world.runtime(), "in/a.csv")
    assert (found.rows_loaded, found.rows_expired, found.cause) == (0, 1, "its rows are past their time")


@pytest.mark.parametrize("mode", ["append", "snapshot"])
@pytest.mark.e2e
def test_a_new_version_takes_no_expired_row_for_lost(world, mode):
    table = {"mode": mode, "partition_by": ["id"]}
    world.deploy(keeping("7 days", **table))
    load(world, a="a,2025-03-01,1 b,2025-03-02,1 c,2025-03-08,1")
    wait(world, 1)
    world.load()
    delete_raw(world)
    wait(world, 1)
    world.deploy(keeping("7 days", version=2, **table))
    taken = Counts(**world.load()["counts"])
    assert (taken, ids(world)) == (Counts(rows_taken_over=1, rows_expired=1), "c")


@pytest.mark.e2e
def test_a_name_that_passes_to_another_column_does_not_take_its_spans_along(world):
    copy = [step("DUPLICATE", sourceColumn="day", targetColumn="due")]
    world.deploy(keeping("7 days", column="due", steps=copy))
    load(world, a="a,2025-03-01,1")
    world.deploy(keeping(None))
    world.load()
    world.deploy(keeping("7 days", column="due", steps=copy))
    wait(world, 1)
    world.load()
    assert world.rows("id", "due") == [("a", None)]


@pytest.mark.e2e
def test_rows_may_be_kept_from_the_time_of_their_load(world):
    world.deploy(keeping("2 days", column="loaded_at", lineage=["loaded_at"]))
    load(world, a="a,1999-01-01,1")
    wait(world, 2)
    load(world, b="b,1999-01-01,1")
    assert ids(world) == "a b"
    wait(world, 1)
    world.load()
    assert ids(world) == "b"


@pytest.mark.parametrize(
    ("table", "days"),
    [({}, 90), ({"set_aside_days": 400}, 400), ({"keep": "3 days", "set_aside_days": 9}, 3)],
)
@pytest.mark.e2e
def test_set_aside_rows_expire_in_every_version_of_the_table(world, table, days):
    table = {"keep": None, "format_": "parquet", **table}
    for version in (1, 2):
        world.deploy(keeping(**table, version=version))
        load(world, a="a,,1 bad,,x")

    def stored():
        world.load()
        return [key for key in world.s3.keys("state", "") if "/set-aside/" in key]

    wait(world, days)
    assert len(stored()) == 2
    wait(world, 1)
    assert stored() == []
    found = file_status(world.runtime(), "in/a.csv")
    assert (found.rows_set_aside, ids(world)) == (1, "a")
    assert "no longer kept" in json.dumps(found.set_aside)
