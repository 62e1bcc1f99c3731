"""Starts processes that help a trial to read many files, since one Python process uses only one core."""

import atexit
import gc
import importlib
import itertools
import os
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from brewline.duckdb_connection import connect
from brewline.errors import BrewlineError

SHARE_FILES = 1000
"""A process reads this many files at a time. Small ones take about as long as a helper takes to start."""
_MAX_PROCESSES = 8
_SAFE_PATH = "PYTHONSAFEPATH"


class Helpers(NamedTuple):
    pool: Executor
    processes: int


@contextmanager
def helpers_for(paths: Sequence[Path]) -> Iterator[Helpers | None]:
    """Starts as many helpers as these files and the cores repay, which is none for a few files."""
    files = (name for path in paths for *_, names in os.walk(path) for name in names)
    most = min(_cores(), _MAX_PROCESSES) * SHARE_FILES
    if (processes := len(list(itertools.islice(files, most))) // SHARE_FILES - 1) < 1:
        yield None
        return
    pool = _start(processes)
    try:
        yield Helpers(pool, processes)
    except BrokenExecutor:
        raise BrewlineError("a process that was reading files was killed; try fewer files") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(processes: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    # Python would import a module such as select.py from the working folder, in place of its own.
    before, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH, ""), "1"
    try:
        # A fork would copy DuckDB without its threads.
        settings = tempfile.gettempdir(), gc.get_threshold()
        pool = ProcessPoolExecutor(processes, get_context("spawn"), _become_helper, settings)
        # A pool starts a process only for a job. These load while the pipeline is compiled.
        for _ in range(processes):
            pool.submit(_load_reader)
    finally:
        os.environ[_SAFE_PATH] = before
    return pool


def _cores() -> int:
    """Asks DuckDB, which heeds a container's limit."""
    with connect() as connection:
        return int(connection.execute("SELECT current_setting('threads')").fetchall()[0][0])


def _become_helper(temporary_folder: str, gc_threshold: Sequence[int]) -> None:
    """Gives this process its parent's settings, and has it end quietly when that one is interrupted or killed."""
    from multiprocessing import parent_process

    tempfile.tempdir = temporary_folder
    gc.set_threshold(*gc_threshold)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _load_reader() -> None:
    importlib.import_module("brewline.commands.trial.reading")
    connect().close()
