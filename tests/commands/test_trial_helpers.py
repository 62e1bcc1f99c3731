"""`try` shares many files out among processes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from brewline.commands.trial import helpers
from brewline.errors import BrewlineError
from tests.reader.support import query

FILES = 3100
SALES = "source: {path: sales/, columns: {shop: int, amount: int}}\nchecks: [{column: amount, min: 0}]\n"
WAIT = """
import os, signal, sys, time
from pathlib import Path
from brewline.commands.trial import helpers
helpers._cores = lambda: 2
# A shell's background job starts with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
with helpers.helpers_for([Path(sys.argv[1])]) as found:
    print(found.pool.submit(os.getpid).result(), flush=True)
    time.sleep(600)
"""


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    """Each 500th file has a word for a number on line 3, and a negative amount on line 4."""
    folder = tmp_path_factory.mktemp("raw")
    (folder / "sales").mkdir()
    for shop in range(FILES):
        faults = f"{shop},x\n{shop},-1\n" * (shop % 500 == 0)
        (folder / f"sales/{shop:04}.csv").write_text(f"shop,amount\n{shop},1\n{faults}{shop},2\n")
    return folder


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(helpers, "_cores", lambda: 4)


def test_only_many_files_get_helpers(raw):
    with helpers.helpers_for([raw / "sales/0000.csv"]) as none, helpers.helpers_for([raw]) as found:
        assert (none, found.processes) == (None, 2)


@pytest.mark.parametrize("table", ["{}", "{format: parquet}"])
def test_every_row_comes_once_and_in_order(brewline, write, raw, table):
    write("p.yaml", f"{SALES}table: {table}")
    write("pickle.py", "raise SystemExit('a file of the project was run')")
    said = brewline("try", "p.yaml", str(raw), "--format", "json", "--out", "out", status=3).stdout
    assert [(row["file"], row["line"]) for row in json.loads(said)["set_aside"]] == [
        (f"sales/{shop:04}.csv", line) for shop in range(0, FILES, 500) for line in (3, 4)
    ]
    assert query("SELECT shop, amount, source_file FROM 'out/*.parquet'") == [
        (shop, amount, f"sales/{shop:04}.csv") for shop in range(FILES) for amount in (1, 2)
    ]


def test_a_killed_helper_is_an_error(raw):
    with pytest.raises(BrewlineError, match="was killed"), helpers.helpers_for([raw]) as found:
        found.pool.submit(signal.raise_signal, signal.SIGKILL).result()


@pytest.mark.parametrize(("send", "sign"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_a_helper_ends_quietly_with_its_parent(raw, send, sign):
    with subprocess.Popen(
        [sys.executable, "-c", WAIT, raw],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        send(parent.pid, sign)
        # The helper shares the pipes, so they end only when it does.
        _, said = parent.communicate(timeout=60)
    assert "SpawnProcess" not in said
