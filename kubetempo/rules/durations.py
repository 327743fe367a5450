"""Durations as Go writes them (`90m`, `1h30m`, `1.5h`), with days and weeks added."""

import re
from datetime import timedelta

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SECONDS |= {"d": 86_400, "w": 604_800}
_TERM = re.compile(rf"([0-9]{{1,12}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta:
    text = text.strip()
    if text == "0":
        return timedelta(0)
    if not 0 < len(text) <= 64 or _TERM.sub("", text):
        raise ValueError(f"{text[:64]!r} is not a duration such as 30s, 90m, 1h30m or 7d")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _TERM.findall(text))
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{text!r} is longer than 100 years")
    return timedelta(seconds=seconds)
