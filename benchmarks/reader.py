"""Times `brewline try` on each form of file against a hand-written DuckDB script, each as a whole process.

Usage: python -m benchmarks.reader [FORM...] [--rows 2400000] [--rounds 3] [--dlt PYTHON]

PYTHON is the interpreter of an environment that has benchmarks/requirements.txt. dlt is slow, so it runs once.
"""

import argparse
import compileall
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks.reader_forms import DAYS, FORMS, ROWS, TYPES, write

PROJECT = Path(__file__).parent.parent

# These are what an engineer would write instead: declared types, any recipe in SQL, and no checks.
SCRIPT = """
import os, sys, duckdb
query, out = sys.argv[1:]
os.mkdir(out)
duckdb.execute(f"COPY ({query}) TO '{out}/rows.parquet'")
"""
WEATHER_SCRIPT = """
import sys, duckdb
duckdb.execute(f'''
    COPY (
        SELECT timestamp, week(timestamp)::INT AS week_number, strftime(timestamp, '%Y-%m-%d') AS measurement_date,
            temperature, round(humidity) AS humidity, pressure,
            CASE WHEN pressure IS NULL THEN 'N/A' WHEN pressure < 1000 THEN 'LOW' WHEN pressure > 1020 THEN 'HIGH'
                ELSE 'NORMAL' END AS pressure_label,
            battery_level, signal_strength, split_part(filename, '/', -3) AS sensor_id
        FROM read_csv('{sys.argv[1]}', header = true, auto_detect = false, filename = true, columns = {{
            timestamp: 'TIMESTAMP', temperature: 'DOUBLE', humidity: 'DOUBLE', pressure: 'DOUBLE',
            battery_level: 'DOUBLE', signal_strength: 'INT'}})
        ORDER BY sensor_id, timestamp
    ) TO '{sys.argv[2]}' (FORMAT parquet, PARTITION_BY (measurement_date))''')
"""
DLT_SCRIPT = """
import os, sys, dlt
from dlt.sources.filesystem import filesystem, read_csv, read_csv_duckdb, read_jsonl, read_parquet
raw, out = sys.argv[1:]
pipeline = dlt.pipeline("readings", out + "/work", destination=dlt.destinations.filesystem(out + "/table"))
pipeline.run(filesystem(raw, file_glob="data/*/*/*") | {reader}, table_name="rows", loader_file_format="parquet")
"""
PIPELINE = """
source:
  path: data/<.*>/<.*>/<.*>
  columns:
    timestamp: {time}
    temperature: double
    humidity: double
    pressure: double
    battery_level: double
    signal_strength: int
checks:
  - {{column: humidity, min: 0, max: 100}}
"""
SET_ASIDE = 3
"""`brewline try` exits with this status if it set a row aside."""


class Usage(NamedTuple):
    """A Usage is a command's wall time, the CPU time of all its processes, and the peak memory of the largest."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: list[object], out: Path, status: int = 0) -> Usage:
    shutil.rmtree(out, ignore_errors=True)
    settings = {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(out / "data")}
    with tempfile.TemporaryFile("w+") as said:
        started = time.perf_counter()
        arguments = [*map(str, command), str(out)]
        with subprocess.Popen(
            arguments, cwd=PROJECT, env=os.environ | settings, stdout=said, stderr=said
        ) as process:
            _, ended, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(ended) != status:
            said.seek(0)
            sys.exit(f"{out.name} failed: {said.read()}")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_a_unit / 1e6)


def digest(table: Path, names: str) -> tuple[int, int]:
    """Returns the table's number of rows, and a checksum that any changed value would alter."""
    query = f"SELECT count(*), sum(hash(timestamp::TIMESTAMP, {names})) FROM '{table}/**/*.parquet'"
    return duckdb.execute(f"SET enable_progress_bar = false; {query}").fetchall()[0]


def compare(name: str, folder: Path, sensors: int, rounds: int, dlt: str | None) -> dict[str, Usage]:
    """Returns the median usage of each way to load one form, having checked the rows that each gives."""
    kind = "plain" if name == "weather" else name
    form, raw, bad = FORMS[kind], folder / "raw", folder / "bad"
    files, python = raw / "data/*/*/*", sys.executable
    pipeline, names = folder / "pipelines/readings.yaml", ", ".join(list(TYPES)[1:])
    script = [
        python,
        "-c",
        SCRIPT,
        f"SELECT timestamp, {names} FROM {form.scan.replace('FILES', repr(str(files)))}",
    ]
    if name == "weather":
        pipeline, script = PROJECT / "pipelines/weather.yaml", [python, "-c", WEATHER_SCRIPT, files]
        names += ", week_number, measurement_date, pressure_label, sensor_id"
    else:
        pipeline.parent.mkdir()
        pipeline.write_text(PIPELINE.format(time=form.time))
    try_ = [python, "-m", "brewline.cli", "try", pipeline]
    commands = {"script": script, "brewline": [*try_, raw, "--out"], "1% bad": [*try_, bad, "--out"]}
    # A process starts out with its parent's peak memory, so this one must stay small.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as helper:
        written = [helper.submit(write, kind, each, sensors, each is bad) for each in (raw, bad)]
        rows, good_rows = (each.result() for each in written)
        runs: dict[str, list[Usage]] = {way: [] for way in commands}
        for _ in range(rounds):
            for way, command in commands.items():
                runs[way].append(measure(command, folder / way, SET_ASIDE * (way == "1% bad")))
        found = {way: helper.submit(digest, folder / way, names).result() for way in commands}
        if (found["brewline"], found["script"][0], found["1% bad"][0]) != (found["script"], rows, good_rows):
            sys.exit(f"{name}: other rows than {rows:,} and {good_rows:,} with one checksum: {found}")
        if dlt and name != "weather":
            runs["dlt"] = [measure([dlt, "-c", DLT_SCRIPT.format(reader=form.dlt), raw], folder / "dlt")]
            if helper.submit(digest, folder / "dlt/table/*/rows", "0").result()[0] != rows:
                sys.exit(f"{name}: dlt gave other rows")
    return {way: Usage(*map(statistics.median, zip(*each, strict=True))) for way, each in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "forms", nargs="*", help=f"some of {', '.join(FORMS)} and weather; the default is all"
    )
    parser.add_argument("--rows", type=int, default=2_400_000, help=f"a multiple of {DAYS * ROWS:,}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dlt", metavar="PYTHON")
    options = parser.parse_args()
    if unknown := set(options.forms) - {*FORMS, "weather"}:
        parser.error(f"no such form: {', '.join(unknown)}")
    # pip does this on installing, but a checkout may have no bytecode.
    compileall.compile_dir(PROJECT / "brewline", quiet=1)
    sensors = max(1, options.rows // (DAYS * ROWS))
    print(f"{sensors * DAYS * ROWS:,} rows, {os.cpu_count()} cores, median of {options.rounds}")
    print("Ratios are to the script, but for 1% bad, which is to brewline on the clean files.")
    print(f"{'':25}{'seconds':>8}{'ratio':>7}{'CPU s':>8}{'ratio':>7}{'peak MB':>9}{'load':>6}")
    for name in options.forms or [*FORMS, "weather"]:
        with tempfile.TemporaryDirectory() as folder:
            usages = compare(name, Path(folder), sensors, options.rounds, options.dlt)
        for way, usage in usages.items():
            base = usages["brewline" if way == "1% bad" else "script"]
            print(
                f"{name:15}{way:10}{usage.seconds:8.2f}{usage.seconds / base.seconds:7.2f}{usage.cpu_seconds:8.2f}"
                f"{usage.cpu_seconds / base.cpu_seconds:7.2f}{usage.megabytes:9.0f}{os.getloadavg()[0]:6.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
