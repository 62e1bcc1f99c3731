"""Measures a merge against a small table and a large one, in CPU time: python -m benchmarks.merge --help"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.iceberg import RealWorld, megabytes, timed
from benchmarks.scale import in_new_process
from brewline.duckdb_connection import connect, literal

SMALL, CHANGED, FILE_ROWS, REPEATS = 240_000, 2400, 240_000, 3
MOST_GROWTH, MOST_MEGABYTES, LEAST_LEAD = 3, 2000, 10
COLUMNS = {
    "order_id": "long",
    "updated_at": "timestamp",
    "customer_id": "long",
    "status": "string",
    "amount": "double",
    "note": "string",
}
ONE_COLUMN, TWO_COLUMNS = ["order_id"], ["order_id", "customer_id"]


def project(key: list[str]) -> dict[str, str]:
    table = {"mode": "merge", "key": key, "order_by": ["updated_at"]}
    return {
        "pipelines/orders.yaml": json.dumps({"source": {"path": "in/", "columns": COLUMNS}, "table": table})
    }


def orders(ids: range, version: int) -> str:
    """Returns a CSV file with one row for each of these keys."""
    query = f"""SELECT range AS order_id, TIMESTAMP '2026-01-01' + INTERVAL ({version}) DAY AS updated_at,
        hash(range) % 100000 AS customer_id, 'v{version}' AS status, hash(range, 1) % 50000 / 100 AS amount,
        md5(range::VARCHAR)[:8] AS note FROM range({ids.start}, {ids.stop}, {ids.step})"""
    with tempfile.NamedTemporaryFile() as file, connect() as connection:
        connection.execute(f"COPY ({query}) TO {literal(file.name)} (FORMAT csv, USE_TMP_FILE false)")
        return Path(file.name).read_text()


def nearby(rows: int) -> range:
    return range(rows // 2, rows // 2 + CHANGED)


def scattered(rows: int) -> range:
    return range(0, rows, rows // CHANGED)[:CHANGED]


def write_table(rows: int, key: list[str], path: Path) -> None:
    """Loads a table in real runs of ten files each, and stores the account without its raw files."""
    with RealWorld() as world:
        world.deploy(project(key))
        for batch in range(0, rows, 10 * FILE_ROWS):
            for start in range(batch, min(rows, batch + 10 * FILE_ROWS), FILE_ROWS):
                world.upload(f"in/{start:09}.csv", orders(range(start, min(rows, start + FILE_ROWS)), 0))
            world.load("orders")
            world.runtime("orders").raw.delete(world.s3.keys("raw"))
        path.write_bytes(pickle.dumps((dict(world.s3.buckets), world.catalog.iceberg)))


def merge_into(path: Path, key: list[str], ids: range, repeats: int) -> tuple[float, float]:
    """Returns the least CPU time of some whole runs, and the peak of memory beside the stored table."""
    with RealWorld() as world, path.open("rb") as file:
        buckets, world.catalog.iceberg = pickle.load(file)
        world.s3.buckets.update(buckets)
        world.deploy(project(key))
        seconds = []
        for version in range(1, repeats + 1):
            world.upload(f"in/change-{version}.csv", orders(ids, version))
            seconds.append(timed(world, "orders"))
            assert world.ledger("orders").newest.counts.rows_updated == CHANGED
        return min(seconds), megabytes() - path.stat().st_size / 1e6


def upsert_with_dlt(python: str, key: list[str], ids: range) -> float:
    """Returns the CPU time that dlt takes for the same change to the small table."""
    with tempfile.TemporaryDirectory() as name:
        table, change, script = Path(name, "table.csv"), Path(name, "change.csv"), "dlt_upsert.py"
        table.write_text(orders(range(SMALL), 0))
        change.write_text(orders(ids, 1))
        command = [
            python,
            str(Path(__file__).with_name(script)),
            f"{name}/dlt",
            str(table),
            str(change),
            *key,
        ]
        environment = os.environ | {
            "RUNTIME__DLTHUB_TELEMETRY": "false",
            "RUNTIME__LOG_LEVEL": "ERROR",
            "DLT_DATA_DIR": f"{name}/dlt-data",
        }
        return float(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


@click.command()
@click.option("--rows", default=24_000_000, show_default=True, help="The size of the large table.")
@click.option(
    "--dlt", metavar="PYTHON", help="A Python with benchmarks/requirements.txt, to run dlt's upsert too."
)
def main(rows: int, dlt: str | None) -> None:
    """Merges 2,400 changed rows into tables of two sizes. Each figure is of a whole run, over services in memory.

    The limits on time are for nearby keys. Scattered ones write the whole table again, and are only reported.
    """
    with tempfile.TemporaryDirectory() as name:
        path, small, met = Path(name, "table.pickle"), dict[object, float](), True
        for size, key in ((SMALL, TWO_COLUMNS), (SMALL, ONE_COLUMN), (rows, ONE_COLUMN)):
            in_new_process(write_table, size, key, path)
            for keys in (nearby, scattered):
                repeats = 1 if size > SMALL and keys is scattered else REPEATS
                seconds, peak = in_new_process(merge_into, path, key, keys(size), repeats)
                said = f"{size:,} rows, {keys.__name__} keys of {' and '.join(key)}: "
                said += f"{seconds:.2f} s of CPU, {peak:,.0f} MB"
                met &= peak <= MOST_MEGABYTES
                growth = seconds / small.setdefault((keys, *key), seconds)
                if size > SMALL:
                    said += f"; {growth:.1f} times the small table"
                    met &= keys is scattered or growth <= MOST_GROWTH
                elif dlt:
                    theirs = upsert_with_dlt(dlt, key, keys(size))
                    said += f"; dlt takes {theirs:.2f} s, {theirs / seconds:.1f} times as much"
                    met &= keys is scattered or theirs / seconds >= LEAST_LEAD
                click.echo(said)
    sys.exit(not met)


if __name__ == "__main__":
    main()
