"""A small Parquet file that unpacks to gigabytes is refused before it is unpacked.

The files in packed/ were written with pyarrow. Each has one column, v, that repeats a text of 1 MiB over a
thousand times, or a number a hundred million times.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from brewline.reader import RawFile, read_files
from tests.reader.support import parquet, query, read, source

PACKED = sorted(Path(__file__).with_name("packed").glob("*.parquet"))
MEASURE = """
import sys
from pathlib import Path
from tests.reader.support import read
for report in read({name: Path(name).read_bytes() for name in sys.argv[1:]}, {"v": "string"}).reports:
    print(report.problem)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0] if sys.platform == "linux" else 0)
"""


def test_packed_files_are_refused_within_500_mb():
    command = [sys.executable, "-c", MEASURE, *PACKED]
    root = Path(__file__).parents[2]
    *problems, peak_kb = subprocess.check_output(command, cwd=root, text=True).splitlines()
    assert problems == ["unpacked, the file is larger than the limit of 256 MiB; split it"] * 5
    assert int(peak_kb) < 500_000


@pytest.mark.parametrize(
    ("select", "problem"),
    [
        ("SELECT 1 v FROM range(70000)", "larger than the limit of 1 MiB"),
        ("SELECT range(100000) v", "larger than the limit of 1 MiB"),
        (f"SELECT {{{'n' * 2000}: 1}} v FROM range(1000)", "larger than the limit of 1 MiB"),
        ("SELECT MAP {1: repeat('x', 2000)} v FROM range(1000)", "larger than the limit of 1 MiB"),
        ("SELECT repeat('x', 100000) v", "a row is larger"),
        ("SELECT 1 v, repeat('x', 2000) || range unused FROM range(1000)", None),
    ],
    ids=["rows", "list", "field names", "map", "one row", "undeclared column"],
)
def test_the_limit_is_the_files_own(select, problem, tmp_path):
    file = RawFile("a", parquet(select), {}, 2**20)
    [report] = read_files([file], source({"v": "string"}), [], tmp_path / "rows", tmp_path / "aside")
    assert problem in report.problem if problem else report.rows_read == 1000


def test_millions_of_repeated_values():
    assert "for each stored byte" in read(parquet("SELECT 1 v FROM range(4100000)"), {"v": "int"}).problem


def test_nested_values_are_json():
    data = parquet("SELECT {'a': [{'b': MAP {'k': [1, NULL]}}], 'c d': NULL::INT} v")
    assert read(data, {"v": "string"}).values == ['{"a":[{"b":{"k":[1,null]}}],"c d":null}']


def test_binary_columns_load():
    data = parquet(r"SELECT unnest([encode('Zoë'), '\xFF\x00a\x5C'::BLOB, 'a\x00'::BLOB, ''::BLOB, NULL]) v")
    result = read(data, {"v": "string"})
    assert result.clean_rows == [("Zoë",), (r"\xFF\x00a\x5C",), ("a\0",), ("",), (None,)]
    assert query(f"SELECT '{result.values[1]}'::BLOB") == [(b"\xff\0a\\",)]


def test_a_columns_name_that_is_not_text():
    data = parquet("SELECT 1 v, 2 other").replace(b"other", b"oth\xffr")
    assert "damaged" in read(data, {"v": "int"}).problem


def test_damage_shows_in_a_column_whose_type_proves_it():
    data = parquet("SELECT range AS n, range % 3 = 0 AS v FROM range(5000)")
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        [(at,)] = query(f"SELECT data_page_offset FROM parquet_metadata('{file.name}') WHERE column_id = 1")
    damaged = data[:at] + b"\xff" * 12 + data[at + 12 :]
    assert "damaged" in read(damaged, {"n": "long", "v": "boolean"}).problem
