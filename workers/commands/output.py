"""What the commands print. Every text passes through `printable`, since objects supply it."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

import orjson
import yaml

from workers.options import Output

BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"
_STATE_COLOURS = {"Ready": GREEN, "Blocked": RED, "Failing": RED, "NotReady": RED, "Missing": RED}
_GAP = "   "
_NARROWEST = 30
_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def printable(text: str) -> str:
    """With escapes for all that could move the cursor, forge a line or reorder the text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str = "", colour: str = "") -> None:
    print(_painted(printable(text), colour))


def warn(text: str) -> None:
    sys.stdout.flush()
    print(f"kubetempo: {printable(text)}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, fit: bool = False) -> None:
    """Columns that are empty are left out. `fit` cuts the last one to a terminal's width."""
    body = [[printable(cell) for cell in row] for row in rows]
    used = [n for n in range(len(header)) if any(row[n] for row in body)]
    if not used:
        return
    widths = {n: max(len(row[n]) for row in (header, *body)) for n in used[:-1]}
    room = shutil.get_terminal_size().columns - sum(width + len(_GAP) for width in widths.values())
    limit = max(room, _NARROWEST) if fit and sys.stdout.isatty() else sys.maxsize
    lines = []
    for row in (header, *body):
        cells = [(row[n] or "-").ljust(width) for n, width in widths.items()]
        cells.append(clipped(row[used[-1]], limit))
        painted = (_painted(cell, _STATE_COLOURS.get(cell.rstrip(), "")) for cell in cells)
        lines.append(_GAP.join(painted).rstrip())
    print(_painted(lines[0], BOLD), *lines[1:], sep="\n")


def print_data(data: object, output: Output) -> None:
    """Both forms are ASCII, so they too are safe on a terminal."""
    plain = orjson.loads(orjson.dumps(data, option=orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS))
    if output is Output.JSON:
        print(json.dumps(plain, indent=2))
    else:
        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        print(yaml.dump(plain, Dumper=dumper, sort_keys=False), end="")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(duration: timedelta) -> str:
    """The two largest units, as kubectl shows an age."""
    seconds = max(int(duration.total_seconds()), 0)
    parts: list[str] = []
    for unit, size in _UNITS:
        amount, seconds = divmod(seconds, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"


def ago(moment: datetime | None) -> str:
    return f"{span(datetime.now(UTC) - moment)} ago" if moment else ""


def clock(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _painted(text: str, colour: str) -> str:
    wanted = colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{colour}m{text}\x1b[0m" if wanted else text
