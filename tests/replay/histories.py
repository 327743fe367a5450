"""Recorded histories: where they are kept, and what is left out of them."""

import base64
import json
import re
from pathlib import Path

from tests.support.waiting import eventually

FOLDER = Path(__file__).with_name("histories")
_PADDING = "padding"
# What replay does not read, and is bulky or names the machine.
_DROPPED = {"identity", "taskQueue", "taskId", "requestId", "workerVersion", "binaryChecksum"}
_DROPPED |= {"historySizeBytes", "userMetadata", "prevAutoResetPoints", "header", "retryPolicy"}


async def roll_over(workflow):
    """By the history's size, which takes far fewer events than its length would."""
    run = (await workflow.handle.describe()).run_id
    for _ in range(9):
        await workflow.handle.signal(_PADDING, bytes(480_000))

    async def has_a_new_run():
        await workflow.handle.signal("changed", [])  # Temporal reports the size one task late
        return (await workflow.handle.describe()).run_id != run

    await eventually(has_a_new_run)


def to_text(history):
    """One event a line."""
    events = _trimmed(history.to_json_dict()["events"])
    events[0]["workflowExecutionStartedEventAttributes"]["taskQueue"] = {}  # or the replayer hangs
    lines = (json.dumps(event, separators=(",", ":")) for event in events)
    return '{"events":[\n' + ",\n".join(lines) + "\n]}\n"


def in_the_clear(text):
    payloads = re.findall(r'"data":"(.*?)"', text)
    return text + "".join(base64.b64decode(each).decode() for each in payloads)


def _trimmed(value):
    if isinstance(value, list):
        return [_trimmed(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    dropped = _DROPPED | {"input"} if value.get("signalName") == _PADDING else _DROPPED
    return {key: _trimmed(inner) for key, inner in value.items() if key not in dropped}
