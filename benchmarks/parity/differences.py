"""Tells two sets of results apart, a line for each value: `WHAT PATH: BEFORE -> AFTER`."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from benchmarks.parity.servers import Results
from kubetempo.api.objects import Object, uid_of

_ABSENT: Any = object()
_SHOWN = 160  # characters of a value
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?"
_VARYING = {
    _TIME: "TIME",
    r"\b[0-9a-f]{64}\b": "DIGEST",  # of rows, which have uids
    r"(?<=@ )[0-9a-f]{12}\b": "DIGEST",
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b": "UID",
    r"\b10\.96\.\d+\.\d+": "IP",
    r"(?<=kube-api-access-)\w+": "SUFFIX",
    r"127\.0\.0\.1:\d+": "ADDRESS",
    r'(?<=[nN]odePort": )\d+': '"PORT"',
    r'(?<=resourceVersion": )"\d+"': '"VERSION"',
}


def across_clusters(results: Results) -> Results:
    """Without what two clusters never have in common. A uid becomes the name of its object."""
    text = json.dumps({name: _with_lifetime(_tidy(each)) for name, each in results.items()})
    for name, each in results.items():
        if "metadata" in each:
            text = text.replace(uid_of(each), f"uid({name})")
    for pattern, word in _VARYING.items():
        text = re.sub(pattern, word, text)
    masked: Results = json.loads(text)
    return masked


def within_a_cluster(results: Results) -> Results:
    """Exactly as they are, but for the times of exports."""
    return {
        name: _tidy(each)
        if "metadata" in each
        else json.loads(re.sub(_TIME, "TIME", json.dumps(each)))
        for name, each in results.items()
    }


def differences(before: Results, after: Results) -> Iterator[str]:
    for name in sorted(before.keys() | after.keys()):
        if name in before and name in after:
            yield from (f"{name} {line}" for line in _compare("", before[name], after[name]))
        else:
            yield f"{name}: {'present -> absent' if name in before else 'absent -> present'}"


def _tidy(obj: Object) -> Object:
    """Those who apply it by name, and conditions by type."""
    if "metadata" not in obj:
        return obj
    metadata = obj["metadata"] | {"resourceVersion": None, "generation": None}
    entries = metadata.pop("managedFields", ())
    metadata["appliers"] = sorted(e["manager"] for e in entries if e["operation"] == "Apply")
    status = dict(obj.get("status") or {})
    status["conditions"] = {
        each["type"]: f"{each['status']}/{each.get('reason')}"
        for each in status.get("conditions", ())
    }
    return obj | {"metadata": metadata, "status": status}


def _with_lifetime(obj: Object) -> Object:
    """A deadline can be compared as the time that it allows."""
    if "expirationTime" not in (status := obj.get("status", {})):
        return obj
    began, ends = (
        datetime.fromisoformat(status[f"{key}Time"]) for key in ("creation", "expiration")
    )
    return obj | {"status": status | {"expirationTime": f"after {ends - began}"}}


def _compare(path: str, before: Any, after: Any) -> Iterator[str]:
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    maps: list[Any] = [{} if value is _ABSENT else value for value in (before, after)]
    if all(isinstance(each, dict) for each in maps) and any(maps):
        for key in sorted(maps[0].keys() | maps[1].keys()):
            yield from _compare(f"{path}.{key}", *(each.get(key, _ABSENT) for each in maps))
        return
    texts = [
        "absent" if value is _ABSENT else json.dumps(value, sort_keys=True)
        for value in (before, after)
    ]
    if texts[0] != texts[1]:
        first = next((i for i, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
        start = max(0, first - _SHOWN // 2)
        yield f"{path}: {' -> '.join(text[start : start + _SHOWN] for text in texts)}"
