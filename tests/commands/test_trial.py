import csv
import json
import time
from datetime import datetime
from pathlib import Path

import pytest

from brewline.commands.samples import weather_file
from brewline.commands.trial import run as trial
from brewline.project import Project
from tests.reader.support import query
from tests.recipe.harness import compiled, step

HEADER = "timestamp,temperature,humidity,pressure,battery_level,signal_strength\n"
GOOD = "2025-03-08 08:00:00,21.5,45.5,999,98.5,-65\n"
SALES = "source:\n  path: sales/<.*>.csv\n  columns: {shop: int, amount: int}\n"
JOIN = {
    "joinType": "LEFT_JOIN",
    "joinKeys": '[{"key": "shop", "value": "id"}]',
    "leftColumns": '["shop", "amount"]',
    "rightColumns": '["city"]',
    "secondaryDatasetName": "shops",
}
COUNT = {"sourceColumnName": "m", "targetColumnName": "rows", "functionName": "COUNT"}


def recipe(operation, **parameters):
    return json.dumps([{"Action": {"Operation": operation, "Parameters": parameters}}])


def column(result, name):
    return [row[name] for row in result.rows]


def test_weather_gives_what_databrew_gave(brewline, real_data):
    rows = brewline("try", "weather", real_data / "weather/raw", "--format", "csv").rows
    with (real_data / "weather/databrew-output-2025-03-08.csv").open() as stream:
        expected = [
            row | {"timestamp": row["timestamp"].removesuffix(".0")} for row in csv.DictReader(stream)
        ]
    first_day = [row for row in rows if row["measurement_date"] == "2025-03-08"]
    assert [{name: row[name] for name in expected[0]} for row in first_day] == expected
    assert len(rows) == 84


def test_what_is_set_aside_is_told_and_gives_status_3(brewline, write):
    write("raw/data/s1/d/a.csv", HEADER + GOOD + GOOD.replace("45.5", "101") + GOOD.replace("-65", "\x1b[2J"))
    write("raw/data/s1/d/b.csv", "")
    write("raw/data/s1/d/notes.txt", "x")
    told = brewline("try", "weather", "raw", status=3).stderr
    assert 'a.csv, line 3, humidity: "101.0": fails the check: humidity is between 0 and 100' in told
    assert "set aside data/s1/d/b.csv: the file is empty" in told
    assert "data/s1/d/notes.txt" in told
    assert "1 file read and 1 set aside; 3 rows: 1 loaded, 2 set aside" in told
    assert "\x1b" not in told
    report = json.loads(brewline("try", "weather", "raw", "--format", "json", status=3).stdout)
    assert (report["rows_read"], report["rows_loaded"], report["rows_set_aside"]) == (3, 1, 2)
    assert [(row["line"], row["column"]) for row in report["set_aside"]] == [
        (3, "humidity"),
        (4, "signal_strength"),
    ]


@pytest.mark.parametrize("path", ["raw", "raw/data", "raw/data/s1/d", "raw/data/s1/d/a.csv"])
def test_any_part_of_the_bucket_gives_the_same_keys(brewline, write, path):
    write("raw/data/s1/d/a.csv", HEADER + GOOD)
    [row] = brewline("try", "weather", path, path, "--format", "csv").rows
    assert (row["sensor_id"], row["source_file"]) == ("s1", "data/s1/d/a.csv")


def test_single_files_are_read_whatever_their_names(brewline, write):
    write("pipelines/sales.yaml", SALES)
    paths = [
        write(name, f"shop,amount\n{at},1\n")
        for at, name in enumerate(["a/sales/x.csv", "b/sales/x.csv", "[1].txt"])
    ]
    assert sorted(column(brewline("try", "sales", *paths, "--format", "csv"), "shop")) == ["0", "1", "2"]


def test_links_are_followed_but_not_in_circles(brewline, write):
    write("elsewhere/d/a.csv", HEADER + GOOD)
    Path("raw/data").mkdir(parents=True)
    Path("raw/data/s1").symlink_to(Path("elsewhere").absolute())
    Path("elsewhere/d/back").symlink_to(Path("raw").absolute())
    assert column(brewline("try", "weather", "raw", "--format", "csv"), "source_file") == ["data/s1/d/a.csv"]


def test_out_holds_sorted_partitions_and_replaces_only_an_earlier_try(brewline, write, monkeypatch):
    monkeypatch.setattr(trial, "_GROUP_FILES", 10)
    for sensor in "ba":
        for day in range(1, 10):
            write(f"raw/data/{sensor}/2025-03-0{day}/r.csv", weather_file(sensor, datetime(2025, 3, day), 24))
    brewline("try", "weather", "raw", "--out", "out")
    table = "read_parquet('out/*/*.parquet', hive_partitioning = true)"
    assert query(f"SELECT day(measurement_date), count(*) FROM {table} GROUP BY 1 ORDER BY 1") == [
        (day, 48) for day in range(1, 10)
    ]
    assert len(list(Path("out").rglob("*.parquet"))) == 9
    for path in Path("out").rglob("*.parquet"):
        rows = query(f"SELECT sensor_id, timestamp FROM '{path}'")
        assert rows == sorted(rows)
    write("out/mine.txt", "kept")
    brewline("try", "weather", "raw/data/a/2025-03-01", "--out", "out")
    assert query(f"SELECT count(*) FROM {table}") == [(24,)]
    assert sorted(path.name for path in Path("out").iterdir()) == ["measurement_date=2025-03-01", "mine.txt"]


def test_awkward_partition_values_and_column_names(brewline, write):
    write(
        "p.yaml",
        "source:\n  path: <.*>\n  columns: {k: string, rowid: int, file_index: int}\n"
        "table: {format: parquet, partition_by: [k]}",
    )
    write("a.csv", "k,rowid,file_index\n../x*,9,1\n,8,2\n../x*,7,3\n")
    result = brewline("try", "p.yaml", "a.csv", "--out", "out [1]", "--format", "csv")
    assert [(row["k"], row["rowid"]) for row in result.rows] == [("../x*", "9"), ("../x*", "7"), ("", "8")]
    assert sorted(path.name for path in Path("out [1]").iterdir()) == [
        "k=..%2Fx%2A",
        "k=__HIVE_DEFAULT_PARTITION__",
    ]


def test_an_iceberg_table_keeps_what_a_folder_cannot_hold(brewline, write):
    table = "table: {format: iceberg, partition_by: [k, hour(at), bucket(4, n)]}"
    write("p.yaml", "source:\n  path: <.*>\n  columns: {k: string, at: timestamp, n: int}\n" + table)
    kept = ["\\N", "__HIVE_DEFAULT_PARTITION__", "x" * 300, "a/b"]
    lines = [f"{k},2025-03-08 0{n}:30:00.25,{n}\n" for n, k in enumerate([*kept, "y" * 1025])]
    write("a.csv", "k,at,n\n" + "".join(lines))
    result = brewline("try", "p.yaml", "a.csv", "--out", "out", "--format", "csv", status=3)
    assert [(row["k"], row["at"]) for row in result.rows] == [
        (k, f"2025-03-08 0{n}:30:00.25") for n, k in enumerate(kept)
    ]
    assert "line 6, k" in result.stderr
    assert query("SELECT k FROM 'out/*.parquet' ORDER BY n") == [(k,) for k in kept]


@pytest.mark.parametrize("table", ["format: iceberg", "format: parquet, partition_by: [batch]"])
def test_lineage_is_that_of_a_first_batch(brewline, write, table):
    write("pipelines/sales.yaml", SALES + f"table: {{{table}, lineage: [source_line, batch, loaded_at]}}")
    write("raw/sales/a.csv", 'shop,amount,note\n1,5,"two\nlines"\n\n2,x,\n3,7,\n')
    rows = brewline("try", "sales", "raw", "--format", "csv", status=3).rows
    assert [(row["shop"], row["source_line"], row["batch"]) for row in rows] == [
        ("1", "2", "1"),
        ("3", "6", "1"),
    ]
    assert datetime.fromisoformat(rows[0]["loaded_at"] + "Z").timestamp() == pytest.approx(
        time.time(), abs=600
    )
    write("raw/sales/a.csv", "shop,amount\n")
    assert brewline("try", "sales", "raw", "--format", "csv").rows == []


def test_lookups(brewline, write):
    lookup = "lookups:\n  shops:\n    path: ref/shops.csv\n    columns: {id: int, city: string}\n"
    write("pipelines/sales.yaml", SALES + lookup + "recipe: " + write("join.json", recipe("JOIN", **JOIN)))
    sales = write("raw/sales/a.csv", "shop,amount\n1,5\n2,6\n")
    assert "--lookup shops=FILE" in brewline("try", "sales", "raw", status=2).stderr
    write("raw/ref/shops.csv", "id,city\n1,Oslo\n")
    for path in ("raw", sales):
        assert column(brewline("try", "sales", path, "--format", "csv"), "city") == ["Oslo", ""]
    given = ["--lookup", "shops=" + write("other.csv", "id;city\n2;Rome\n"), "--format", "csv"]
    assert column(brewline("try", "sales", "raw", *given), "city") == ["", "Rome"]
    assert column(brewline("try", "--recipe", "join.json", sales, *given), "city") == ["", "Rome"]
    write("raw/ref/shops.csv", "id,city\nx,Oslo\n")
    assert "ref/shops.csv, line 2, id" in brewline("try", "sales", "raw", status=1).stderr


def test_fails_where_a_run_would(brewline, write):
    write("raw/sales/a.csv", "shop,amount\n1,-5\n2,6\n")
    write("pipelines/strict.yaml", SALES + "checks:\n  - {column: amount, min: 0, threshold: 10%}")
    assert "1 of 2 rows fail" in brewline("try", "strict", "raw", "--out", "out", status=1).stderr
    assert not Path("out").exists()
    write("raw/sales/b.csv", "shop\n1\n")
    write("pipelines/whole.yaml", SALES + "table: {mode: replace}")
    assert "sales/b.csv is unreadable" in brewline("try", "whole", "raw", status=1).stderr


def test_a_bare_recipe_keeps_names_and_infers_types(brewline, write):
    write("r.json", recipe("ROUND", sourceColumn="Unit Price", targetColumn="Rounded"))
    write("a.csv", "Zip;Unit Price;Day\n01234;2,6;3/8/2025\n")
    result = brewline("try", "--recipe", "r.json", "a.csv", "--format", "csv")
    assert result.rows == [{"Zip": "01234", "Unit Price": "2.6", "Rounded": "3.0", "Day": "3/8/2025"}]
    assert "Day is left as text" in result.stderr


def test_a_bare_recipe_may_take_its_columns_from_the_data(brewline, write):
    write("r.json", recipe("ONE_HOT_ENCODING", sourceColumn="size"))
    [first, _] = brewline(
        "try", "--recipe", "r.json", write("a.csv", "n,size\n1,S\n2,L\n"), "--format", "csv"
    ).rows
    assert (first["size_S"], first["size_L"]) == ("1", "0")


def test_pipelines_that_cannot_be_tried_say_what_to_do(brewline, write):
    write("raw/sales/a.csv", "shop,amount\n1,5\n")
    write(
        "pipelines/sales.yaml",
        SALES + "engine: spark\nrecipe: " + write("s.py", "def transform(rows):\n    return rows\n"),
    )
    assert "--no-recipe" in brewline("try", "sales", "raw", status=2).stderr
    assert column(brewline("try", "sales", "raw", "--no-recipe", "--format", "csv"), "amount") == ["5"]
    write(
        "pipelines/sums.yaml",
        "source: {tables: [sales]}\ntable: {mode: replace}\nrecipe: "
        + write("q.sql", "SELECT shop FROM sales"),
    )
    assert "brewline run sums --local" in brewline("try", "sums", "raw", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["weather"], "at least one file"),
        (["wether", "raw"], 'did you mean "weather"'),
        (["weather", "nowhere"], "no such file or folder"),
        (["weather", "raw"], 'one of its files is "a.csv"'),
        (["weather", "raw/a.csv", "--lookup", "zones=x"], 'no lookup "zones"'),
        (["--recipe", "raw/a.csv", "a", "b"], "takes one file"),
    ],
)
def test_bad_usage(brewline, write, arguments, message):
    write("raw/a.csv", HEADER)
    assert message in brewline("try", *arguments, status=2).stderr


def test_counts_the_values_that_each_step_turned_to_null(brewline, write):
    steps = [
        step("CHANGE_DATA_TYPE", sourceColumn="n", columnDataType="int"),
        step("REMOVE_VALUES", ("d", "IS", "drop")),
        step("YEAR", ("n", "LESS_THAN", "5"), sourceColumn="d", targetColumn="y"),
        step("DIVIDE", sourceColumn1="n", value2="0", targetColumn="q"),
    ]
    write("r.json", json.dumps(steps))
    write("a.csv", "n,d\nx,drop\n1,soon\n2,2025-03-08\n,never\n9,later\ny,\n")
    result = brewline("try", "--recipe", "r.json", "a.csv", "--format", "json")
    assert json.loads(result.stdout)["turned_to_null"] == [
        {"step": "step 1 (CHANGE_DATA_TYPE)", "column": "n", "values": 2},
        {"step": "step 3 (YEAR)", "column": "y", "values": 1},
        {"step": "step 4 (DIVIDE)", "column": "q", "values": 3},
    ]
    assert "step 3 (YEAR) turned 1 value to null, in y" in result.stderr


def test_only_a_step_that_is_sure_to_give_a_value_is_not_watched_for_nulls():
    def watched(*steps):
        recipe = compiled(steps, "t timestamp", "text string", "x double", "y double")
        return [column for places, _ in recipe.null_counts() for _, column in places]

    assert not watched(
        step("YEAR", sourceColumn="t", targetColumn="a"), step("ROUND", sourceColumn="x", targetColumn="b")
    )
    assert watched(
        step("YEAR", sourceColumn="text", targetColumn="a"),
        step("DIVIDE", sourceColumn1="x", sourceColumn2="y", targetColumn="b"),
        step("SIGN", sourceColumn="x", targetColumn="c"),
    ) == ["a", "b", "c"]


def test_a_recipe_error_names_its_file_once(brewline, write):
    write("r.json", recipe("ROUND", sourceColumn="amont", targetColumn="t"))
    write("pipelines/sales.yaml", SALES + "recipe: r.json")
    write("a.csv", "shop,amount\n1,5\n")
    for arguments in (["sales"], ["--recipe", "r.json"]):
        message = brewline("try", *arguments, "a.csv", status=2).stderr
        assert message.endswith('did you mean "amount"? (r.json:1)\n')
        assert message.count("r.json") == 1


def test_a_type_with_a_comma_needs_no_quotes_in_braces(brewline, write):
    write(
        "pipelines/p.yaml",
        "source: {path: p/, columns: {a: decimal(12,2), b: {type: decimal(5, 2), unit: $}}}",
    )
    report = brewline("try", "p", write("a.csv", "a,b\n1.5,$2\n"), "--format", "json").stdout
    assert json.loads(report)["columns"] == {
        "a": "decimal(12,2)",
        "b": "decimal(5,2)",
        "source_file": "string",
    }


def test_a_bare_recipe_has_both_the_text_and_the_value_of_a_column(brewline, write):
    steps = [
        step("RENAME", sourceColumn="n", targetColumn="m"),
        step("LEN", sourceColumn="m", targetColumn="length"),
        step("MULTIPLY", sourceColumn1="m", value2="2", targetColumn="twice"),
        step("LEFT", sourceColumn="d", position="2", targetColumn="start"),
        step("MONTH", sourceColumn="d", targetColumn="month"),
        step("REMOVE_VALUES", ("ok", "STARTS_WITH", "F")),
        step(
            "GROUP_BY", sourceColumns=["length", "twice", "start", "month"], groupByAggFunctionOptions=[COUNT]
        ),
        step("ADD_PREFIX", sourceColumn="month", pattern="M"),
    ]
    write("a.csv", "n,d,ok \n1.50,25/12/2020,TRUE\n2,1/2/2020,FALSE\n")
    result = brewline("try", "--recipe", write("r.json", json.dumps(steps)), "a.csv", "--format", "csv")
    assert result.rows == [{"length": "4", "twice": "3.0", "start": "25", "month": "M12", "rows": "1"}]


@pytest.mark.parametrize(
    "table",
    ["{}", "{lineage: [source_line]}", "{mode: replace}", "{format: parquet}", "{partition_by: [shop]}"],
)
def test_a_pipeline_with_no_recipe_gives_its_own_columns_by_the_short_way(brewline, write, table):
    write("pipelines/sales.yaml", SALES.replace("amount: int", "at: timestamp") + f"table: {table}\n")
    write("raw/sales/a.csv", "shop,at\n1,2025-03-08 08:00:00.1239\nx,\n")
    project = Project(Path())
    layout = project.compile("sales").layout
    assert trial.compile_for_trial(project, "sales").layout == layout
    brewline("try", "sales", "raw", "--out", "out", status=3)
    assert [row[0] for row in query("DESCRIBE FROM 'out/*.parquet'")] == [
        name for name, _ in layout.stored_columns
    ]
    assert query("""SELECT shop, "at" FROM 'out/*.parquet'""") == [
        (1, datetime(2025, 3, 8, 8, 0, 0, 123_000))
    ]
