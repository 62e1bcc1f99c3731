"""Seeded schedules of merges, erasures and retention, and faults that they must find."""

from collections import Counter

import pytest

from brewline.load import retention
from brewline.load.erasure.matching import Erased
from brewline.load.table.files import NewRows
from brewline.load.table.merge import Merger
from tests.load.rows import schedule
from tests.load.schedule import first_breach

pytestmark = pytest.mark.e2e


def test_the_promises_hold_through_every_operation():
    seen = sum(map(schedule.play, range(7)), Counter())
    for seed, operation in enumerate(schedule.OPERATIONS, 7):
        seen += schedule.play(seed, only=[operation])
    assert {*schedule.OPERATIONS, "commit_checked"} <= set(seen)


def breach(*operations):
    return first_breach(schedule.play, table="merge", only=operations)


@pytest.mark.parametrize("forgotten", ["deletes", "superseded"])
def test_it_fails_if_a_merge_overlooks_its_history(monkeypatch, forgotten):
    gather = Merger._gather
    monkeypatch.setattr(
        Merger, "_gather", lambda self, holds, *rest: holds == forgotten or gather(self, holds, *rest)
    )
    assert "its rows merge to" in breach("roll_back")


def test_it_fails_if_nothing_expires(monkeypatch):
    monkeypatch.setattr(retention, "next_step", lambda *_: None)
    assert "is past its time" in breach("wait_days")


def test_it_fails_if_later_loads_let_erased_rows_in(monkeypatch):
    monkeypatch.setattr(Erased, "source_rows", lambda self: "false")
    keep_out = NewRows.keep_out
    monkeypatch.setattr(
        NewRows, "keep_out", lambda self, why: keep_out(self, {"retention": why["retention"]})
    )
    assert "was erased" in breach("erase_person")
