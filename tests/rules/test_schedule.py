"""When a sink is due."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from kubetempo.api.kollect.inventory import KollectInventory
from kubetempo.api.kollect.scope import KollectScope
from kubetempo.api.kollect.sinks import KollectEventSink
from kubetempo.contract import SinkState
from kubetempo.rules.inventory.references import interval, references
from kubetempo.rules.inventory.schedule import Job, Situation, decide, next_due

THEN = datetime(2026, 1, 1, tzinfo=UTC)
EXPORTED = SinkState(True, THEN, "sum", 1, "v", THEN)
FAILED = EXPORTED.failed("down", THEN)


def seconds(number):
    return timedelta(seconds=number)


@pytest.mark.parametrize(
    ("state", "elapsed", "every", "news", "job"),
    [
        (SinkState(), 0, 30, {}, Job.NEW),
        (EXPORTED, 29, 30, {}, None),
        (EXPORTED, 30, 30, {}, Job.INTERVAL),
        (EXPORTED, 9999, 0, {}, None),
        (EXPORTED, 0.9, 0.5, {}, None),
        (EXPORTED, 1, 0.5, {}, Job.INTERVAL),
        (EXPORTED, 0, 3600, {"rows_changed": True}, Job.CHANGE),
        (EXPORTED, 9999, 0, {"rows_changed": True}, Job.CHANGE),
        (replace(EXPORTED, exported_at=THEN + seconds(29)), 31, 30, {}, None),
        (
            replace(EXPORTED, exported_at=THEN + seconds(29)),
            31,
            30,
            {"rows_changed": 1},
            Job.REFRESH,
        ),
        (EXPORTED, 0, 30, {"generation": 2}, Job.NEW),
        (EXPORTED, 0, 30, {"version": "rotated"}, Job.NEW),
        (EXPORTED, 0, 30, {"resync": True}, Job.RESYNC),
        (FAILED, 0.5, 0, {"rows_changed": True}, None),
        (FAILED, 0.5, 0, {"retry": True}, Job.RETRY),
        (FAILED, 1, 0, {}, Job.RETRY),
    ],
)
def test_decisions(state, elapsed, every, news, job):
    situation = Situation(THEN + seconds(elapsed), seconds(every), 1, "v", False)
    assert decide(state, situation._replace(**news)) is job


def test_timers():
    assert [next_due(EXPORTED, seconds(n)) for n in (0, 0.1, 30)] == [
        None,
        THEN + seconds(1),
        THEN + seconds(30),
    ]
    assert next_due(FAILED.failed("down", THEN), seconds(0)) == THEN + seconds(2)
    assert next_due(EXPORTED.failed("denied", THEN, passing=False), seconds(1)) == THEN + seconds(
        60
    )


@pytest.mark.parametrize(
    ("of_ref", "of_sink", "of_inventory", "floor", "expected"),
    [
        (None, None, None, None, 30),
        (None, None, "1m", None, 60),
        (None, "2m", "1m", None, 120),
        (None, "0s", "1m", None, 0),
        ("0s", "2m", "1m", None, 0),
        (0, "2m", "1m", None, 0),
        ("0s", None, None, "5s", 5),
        ("1h", None, None, "5s", 3600),
    ],
)
def test_precedence(of_ref, of_sink, of_inventory, floor, expected):
    def made(model, **spec):
        spec = {key: value for key, value in spec.items() if value is not None}
        return model.model_validate({"metadata": {"name": "x"}, "spec": spec})

    refs = [{"name": "x", "exportMinInterval": of_ref}]
    inventory = made(KollectInventory, eventSinkRefs=refs, exportMinInterval=of_inventory)
    sink = made(KollectEventSink, type="nats", exportMinInterval=of_sink)
    scope = made(KollectScope, minExportInterval=floor)
    assert interval(references(inventory)["event/x"], sink, inventory, scope) == seconds(expected)
