"""Compact JSON, written again as the YAML or the indented JSON that Kollect's Go libraries give."""

import io
import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import orjson
import yaml
from yaml.cyaml import CSafeDumper

from kubetempo.problems import Blocked
from kubetempo.rules.caches import passing_cache
from kubetempo.rules.inventory.payload import go_json

# What some reader of YAML 1.1 or 1.2 would not take for a string
_NOT_A_STRING = re.compile(
    r"""
    | ~ | << | = | null|Null|NULL | true|True|TRUE | false|False|FALSE
    | [yYnN] | yes|Yes|YES | no|No|NO | on|On|ON | off|Off|OFF
    | [-+]?\.(inf|Inf|INF) | \.(nan|NaN|NAN)
    | ([-+]_*)? ( 0_*[xX][0-9a-fA-F_]+ | 0_*[oO][0-7_]+ | 0_*[bB][-+]?[01_]+ )
    | ([-+]_*)? ( \.[0-9_]+ | [0-9][0-9_]*(\.[0-9_]*)? ) ( [eE]_*([-+]_*)?[0-9][0-9_]* )?
    | [-+]?[0-9][0-9_]* (:[0-5]?[0-9])+ (\.[0-9_]*)?
    | \d{4}-\d\d?-\d\d? ( ([Tt]|[ \t]+) \d\d?(:\d\d?){2} ([.,]\d*)? ([ \t]*(Z|[-+][\d:]+))? )?
    """,
    re.VERBOSE | re.ASCII,
)
_KEY_PARTS = re.compile(r"([0-9]+)|(.)", re.DOTALL)
_IMPLICIT = (True, True)
_MAPPING = yaml.MappingStartEvent(None, None, True), yaml.MappingEndEvent()
_SEQUENCE = yaml.SequenceStartEvent(None, None, True), yaml.SequenceEndEvent()
_CONSTANTS = {
    value: yaml.ScalarEvent(None, None, _IMPLICIT, json.dumps(value))
    for value in (None, True, False)
}
_CACHED_LENGTH = 100
_CACHED_KEYS_LENGTH = 1000
_MAX_GROWTH = 10
_SPARE_BYTES = 1 << 20


class _Output(io.BytesIO):
    """Indentation can make a deeply nested value hundreds of times larger."""

    def __init__(self, compact: bytes) -> None:
        self._limit = _MAX_GROWTH * len(compact) + _SPARE_BYTES

    def write(self, piece: Any) -> int:
        if self.tell() + len(piece) > self._limit:
            raise Blocked(
                "ExportTerminal",
                f"some rows are nested so deeply that their YAML is over {_MAX_GROWTH} times their "
                "size. Collect less of them, or set serialization.format to ndjson",
            )
        return super().write(piece)


def as_yaml(compact: bytes, *keys: str) -> bytes:
    """`keys` lead to the part of the value that is wanted."""
    output = _Output(compact)
    # Events go straight to libyaml: PyYAML's representer is ten times slower, and quotes less.
    emit = CSafeDumper(output, allow_unicode=True).emit
    emit(yaml.StreamStartEvent(encoding="utf-8"))
    emit(yaml.DocumentStartEvent())
    _emit(_part(_FOR_YAML, compact, keys), emit)
    emit(yaml.DocumentEndEvent())
    return output.getvalue()


def as_json(compact: bytes, *keys: str) -> bytes:
    indented = orjson.dumps(_part(_FOR_JSON, compact, keys), option=orjson.OPT_INDENT_2)
    return go_json(orjson.Fragment(indented)) + b"\n"


def as_ndjson(compact: bytes, *keys: str) -> bytes:
    return (go_json(_part(_FOR_JSON, compact, keys)) if keys else compact) + b"\n"


FORMATS = {"yaml": as_yaml, "json": as_json, "ndjson": as_ndjson}


def _part(decoder: json.JSONDecoder, compact: bytes, keys: tuple[str, ...]) -> Any:
    value, _ = decoder.raw_decode(compact.decode())
    for key in keys:
        value = value[key]
    return value


def _emit(value: Any, emit: Callable[[yaml.Event], None]) -> None:
    if isinstance(value, str):
        emit(_short_string(value) if len(value) < _CACHED_LENGTH else _string(value))
    elif isinstance(value, dict):
        emit(_MAPPING[0])
        order = _few_ordered if len("".join(value)) < _CACHED_KEYS_LENGTH else _ordered
        for key, event in order(tuple(value)):
            emit(event)
            _emit(value[key], emit)
        emit(_MAPPING[1])
    elif isinstance(value, list):
        emit(_SEQUENCE[0])
        for item in value:
            _emit(item, emit)
        emit(_SEQUENCE[1])
    else:
        emit(value if isinstance(value, yaml.Event) else _CONSTANTS[value])


def _string(text: str) -> yaml.Event:
    style = "|" if "\n" in text else '"' if _NOT_A_STRING.fullmatch(text) else None
    return yaml.ScalarEvent(None, None, _IMPLICIT, text, style=style)


_short_string = passing_cache(maxsize=4096)(_string)


def _ordered(keys: tuple[str, ...]) -> list[tuple[str, yaml.Event]]:
    return [(key, _string(key)) for key in sorted(keys, key=_natural)]


_few_ordered = passing_cache(maxsize=256)(_ordered)


def _natural(key: str) -> list[tuple[int, int, str, int]]:
    """Signs come first, then numbers by their value, then letters."""
    return [
        (1, len(digits.lstrip("0")), digits.lstrip("0"), len(digits))
        if digits
        else (2 * other.isalpha(), 0, other, 0)
        for digits, other in _KEY_PARTS.findall(key)
    ]


def _integer(text: str) -> yaml.Event:
    if not -(2**63) <= int(text) < 2**64:
        return _float(text)
    return yaml.ScalarEvent(None, None, _IMPLICIT, text)


def _float(text: str) -> yaml.Event:
    """Go's %g, with as few digits as will do."""
    number = Decimal(text).normalize()
    exponent = number.adjusted()
    text = f"{number:f}" if -4 <= exponent < 6 else f"{number.scaleb(-exponent):f}e{exponent:+03}"
    return yaml.ScalarEvent(None, None, _IMPLICIT, text)


# Numbers never become Python's, which would be written differently.
_FOR_YAML = json.JSONDecoder(parse_int=_integer, parse_float=_float)
_FOR_JSON = json.JSONDecoder(parse_int=orjson.Fragment, parse_float=orjson.Fragment)
