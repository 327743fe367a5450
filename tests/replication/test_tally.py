"""How a pass reports many refusals."""

import orjson

from activities.tally import Tally
from kubetempo.contract import MAX_MESSAGE_BYTES, Outcome
from kubetempo.problems import Blocked


def test_huge_messages_keep_their_cause_and_fix_and_fit_into_a_payload():
    tally, huge = Tally(), Blocked("NotGranted", f"cause {'🎉' * 100_000} fix")
    for n in range(60):
        tally.refuse(f"n{n}", Blocked(f"Reason{n}", huge.message))
    outcome = tally.outcome("Replicated", "replicas")
    assert len(orjson.dumps(outcome)) < 64 * 1024
    assert len(outcome.message.encode()) <= MAX_MESSAGE_BYTES
    for message in (outcome.refusals["n0"].message, Outcome.of(huge).message):
        assert len(message.encode()) <= MAX_MESSAGE_BYTES
        assert message.startswith("cause 🎉")
        assert message.endswith("🎉 fix")


def test_likewise_is_said_only_of_the_same_cause():
    tally = Tally()
    for name, holder in {"a": "a sync", "b": "a preview", "c": "a sync", "d": "a sync"}.items():
        tally.refuse(f"team-{name}", Blocked("TargetHeld", f"team-{name}/x is held by {holder}"))
    assert tally.outcome("Replicated", "replicas", counted=False).message == (
        "replicas. team-a (likewise team-c, team-d): team-a/x is held by a sync"
        " | team-b: team-b/x is held by a preview"
    )
