"""Whichever rows are proven good and so pass the referee by, the result is the one that the referee gives alone."""

import functools

import duckdb
import pytest

from brewline.reader import RawFile, read_in_parts
from brewline.reader.files import FileReader
from brewline.reader.proof import cells, delimited, json_lines
from brewline.reader.rows import RowReader
from brewline.reader.stops import Stops
from brewline.spec.checks import Check
from tests.reader.near_misses import batch
from tests.reader.support import parquet, query, source


def outcome(folder, files, spec, checks=(), part_bytes=2**20, with_lines=True):
    """Returns, by file, its report, its rows as text, their lines, and what was set aside."""
    folder.mkdir()
    raw = [RawFile(key, data, {}) for key, data in files.items()]
    parts = read_in_parts(raw, spec, checks, folder, part_bytes, with_lines)
    rows = query(
        f"SELECT COLUMNS(*)::VARCHAR FROM read_parquet({[str(each) for some in parts.rows for each in some]})"
    )
    aside = query(f"FROM read_parquet({list(map(str, parts.set_aside))})") if parts.set_aside else []
    at = len(spec.columns)
    keys = [
        query(f"SELECT DISTINCT source_file FROM read_parquet({list(map(str, some))})") for some in parts.rows
    ]
    assert sum(map(len, keys)) == len({row[at] for row in rows}), "a file spans two lists"
    assert [row[at] for row in rows] == [report.key for report in parts.reports for _ in report.lines]
    assert [row[:2] for row in aside] == sorted(row[:2] for row in aside)
    return {
        report.key: (
            report,
            [row for row in rows if row[at] == report.key],
            list(report.lines),
            sorted((row for row in aside if row[0] == report.key), key=repr),
        )
        for report in parts.reports
    }


def compare(folder, monkeypatch, files, *arguments, **options):
    """Fails unless both ways agree, and returns their outcome."""
    fast = outcome(folder / "fast", files, *arguments, **options)
    with monkeypatch.context() as patch:
        patch.setattr(FileReader, "read", functools.partialmethod(FileReader.read, may_skip=False))
        slow = outcome(folder / "slow", files, *arguments, **options)
    for key, data in files.items():
        assert not slow[key][0].proven_lines
        assert fast[key] == slow[key], data
    return fast


@pytest.mark.parametrize(
    "seed", [*range(5), *(pytest.param(seed, marks=pytest.mark.e2e) for seed in range(5, 100))]
)
def test_proof_and_referee_agree(seed, tmp_path, monkeypatch):
    compare(tmp_path, monkeypatch, *batch(seed), part_bytes=2**20 if seed % 3 else 6000, with_lines=seed % 2)


@pytest.mark.e2e
@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (cells, "_CLOCK", cells._CLOCK + f"(?:{cells._OFFSET})?"),
        (delimited, "_SPACES", " "),
        (json_lines, "_TEXT", r'"[^"\\]*"'),
        (RowReader, "_judge_skipping", lambda *_: None),
        (Stops, "first", lambda self, data, start, end: end),
    ],
)
def test_a_fault_in_the_proof_is_noticed(owner, name, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises((AssertionError, duckdb.Error)):
        for seed in range(100):
            (tmp_path / str(seed)).mkdir()
            compare(tmp_path / str(seed), monkeypatch, *batch(seed))


COLUMNS_OF_READINGS = {"t": {"type": "timestamp", "format": "day-first"}, "site": "string", "x": "double"}
READINGS = {
    "plain": ("t,site,x\n", "{t},{site},{x}\n"),
    "quoted": ('"t","site","x"\r\n', '"{t}","{site}","{x}"\r\n'),
    "reordered": ("x;more;site;t\n", "{x};a b;{site};{t}\n"),
    "json": ("", '{{"t": "{t}", "site": "{site}", "x": {x}}}\n'),
}


def readings(form, count, odd):
    """Returns a file with so many rows. `odd` has, by row, the values that differ from the usual."""
    header, line = READINGS[form]
    rows = (
        {"t": "08/03/2025 08:00", "site": "Süd", "x": f"{row}.5"} | odd.get(row, {}) for row in range(count)
    )
    return (header + "".join(line.format(**row) for row in rows)).encode()


@pytest.mark.parametrize("form", READINGS)
def test_only_odd_rows_reach_the_referee(form, tmp_path):
    odd = {0: {"x": "n/a"}, 7: {"t": "30/02/2025 08:00"}, 8: {"site": 'a"b"'}, 20: {"t": "8 Mar 2025"}}
    [(report, rows, *_)] = outcome(
        tmp_path / "a", {"a": readings(form, 30, odd)}, source(COLUMNS_OF_READINGS)
    ).values()
    first = 1 + bool(READINGS[form][0])
    assert [line - first for run in report.proven_lines for line in run] == sorted({*range(30)} - {*odd})
    assert [row[2] for row in rows if row[0] == "2025-03-08 00:00:00"] == ["20.5"]


def test_only_odd_rows_of_parquet_reach_the_referee(tmp_path):
    data = parquet("SELECT now() AS t, 'Süd' AS site, if(range = 3, 'nan'::DOUBLE, range) AS x FROM range(9)")
    [(report, *_)] = outcome(
        tmp_path / "a", {"a": data}, source(COLUMNS_OF_READINGS | {"t": "timestamp"})
    ).values()
    assert (report.proven_lines, report.rows_set_aside) == ([range(1, 4), range(5, 10)], 1)


def test_the_earliest_and_latest_times_of_parquet(tmp_path, monkeypatch):
    good = [
        "0001-01-01 00:00:00",
        "1969-12-31 23:59:59.9999",
        "2025-03-08 08:00:00",
        "9999-12-31 23:59:59.9999",
    ]
    data = parquet(
        f"SELECT unnest({[*good, '10000-01-01', '0001-12-31 (BC)', 'infinity']}::TIMESTAMP[]) AS t"
    )
    [(report, rows, *_)] = compare(tmp_path, monkeypatch, {"a": data}, source({"t": "timestamp"})).values()
    assert (report.proven_lines, [row[0] for row in rows]) == ([range(1, 5)], [time[:23] for time in good])


def test_a_file_is_read_alike_whatever_was_read_before_it(tmp_path, monkeypatch):
    spellings = ["1.5", "1,5", "1.500", "1,500", "7"]
    pairs = [(first, second) for first in spellings for second in spellings]
    files = [f"a;x\nn;{first}\nn;{second}\nn;{second}\n".encode() for first, second in pairs]
    in_turn = [file for before in files for after in files for file in (before, after)]
    keyed = {f"{number:04}": file for number, file in enumerate(in_turn)}
    compare(tmp_path, monkeypatch, keyed, source({"a": "string", "x": "double"}))


@pytest.mark.e2e
@pytest.mark.parametrize("form", READINGS)
def test_a_large_file_is_read_in_parts_that_can_be_taken_back(form, tmp_path, monkeypatch):
    odd = {row: [{"x": "n/a"}, {"t": "8 Mar 2025"}, {"x": "-1"}][row % 3] for row in range(500, 90_000, 997)}
    files = {
        "a few odd rows": readings(form, 90_000, odd),
        "small": readings(form, 3, {}),
        "thousands at the end": readings(form, 90_000, {5: {"x": "1.234"}, 89_999: {"x": '"1.234.567"'}}),
        "swapped at the end": readings(
            form, 90_000, {89_990 + n: {"t": "03/25/2025 08:00"} for n in range(3)}
        ),
    }
    checks = [Check(column="x", min=0)]
    fast = compare(tmp_path, monkeypatch, files, source(COLUMNS_OF_READINGS), checks, part_bytes=2**19)
    assert len(fast["a few odd rows"][0].rewritten_lines) == 30
    assert "the other way round" in fast["swapped at the end"][0].problem
    assert len(list((tmp_path / "fast").glob("rows-*"))) > len(files) + 2
