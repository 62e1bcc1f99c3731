"""A customer is erased from the command line, on the emulator."""

import pytest

from tests.stored_bytes import places_with

pytestmark = pytest.mark.e2e

ANN = "ann@ex.example"
SALES = "source: {path: sales/, columns: {email: string, customer: long}}\n"
PEOPLE = """source: {tables: [sales]}
recipe: recipes/people.sql
table: {mode: replace, format: parquet, partition_by: [email]}"""


def holding(laptop):
    files = (path for path in laptop.local.rglob("*") if path.is_file())
    stored = ((str(path.relative_to(laptop.local)), path.read_bytes()) for path in files)
    return [place for place in places_with(ANN, stored) if not place.startswith("raw/")]


def test_she_leaves_the_folder_and_the_command_says_what_is_left(laptop):
    for path, text in {
        "pipelines/sales.yaml": SALES,
        "pipelines/people.yaml": PEOPLE,
        "recipes/people.sql": "SELECT customer, email FROM sales",
    }.items():
        (laptop.project / path).write_text(text)
    laptop.put("sales/a.csv", f"email,customer\n{ANN},7\nbob@ex.example,8\n")
    laptop("run", "people")
    assert laptop.rows("SELECT email FROM people ORDER BY 1")[0] == [ANN]
    assert any("_athena/" in place for place in holding(laptop))
    (laptop.project / "list.csv").write_bytes(f'\ufeffEmail\r\n"{ANN.upper()}"\r\n\r\n'.encode())
    erase = ("erase", "sales", "--column", "Email", "--values-from", "list.csv")

    before = laptop.table_files()
    refused = laptop(*erase, exits=2)
    assert "would erase 1 row" in refused.stderr
    assert "no rollback or time travel can cross" in refused.stderr
    assert (laptop.table_files(), list(laptop.local.glob("state/sales/erasures/**/*.json"))) == (before, [])

    report = laptop.report(*erase, "--value", "typo@ex.example", "--yes", exits=3)
    own, derived = report["receipts"]
    assert (own["rows_by_version"], own["raw_files"], derived["pipeline"]) == (
        {"1": 1},
        ["sales/a.csv"],
        "people",
    )
    assert (report["unmatched"], holding(laptop)) == (["typo@ex.example"], [])
    assert (
        laptop.rows("SELECT email FROM people UNION ALL SELECT email FROM sales") == [["bob@ex.example"]] * 2
    )
    closing, purge = laptop("history", "sales").stdout.splitlines()[2:4]
    assert "finished an erasure" in closing
    assert "erased 1 row" in purge
    assert "sales: erased 0 rows" in laptop(*erase, "--yes").stdout
