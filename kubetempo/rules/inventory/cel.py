"""Tenants' CEL expressions, with a bound on what one evaluation may cost."""

import re
from base64 import b64encode
from datetime import datetime, timedelta
from functools import cache
from itertools import count
from math import prod
from typing import Any

import orjson
from cel_expr_python import cel  # type: ignore[import-untyped]

from kubetempo.api.objects import Object
from kubetempo.rules.inventory.payload import go_time, without_nul

MAX_LENGTH = 4096
_MAX_ITERATIONS = 10_000  # the library's own limit
_MAX_COST = 100_000_000  # bytes that may be copied or scanned: some tenths of a second
_VALUE_COST = 64
_REGEX_COST = 10  # at least, for each byte that is searched
_COMPILE_COST = 200  # for each instruction of a pattern, which every call compiles anew
_CLASS_SIZE = 1000  # the instructions of a Unicode class

_STRING = re.compile(r"""(?s)[rR]('''|\"\"\"|['"]).*?\1|('''|\"\"\"|['"])(?:\\.|.)*?\2|//[^\n]*""")
_TOKEN = re.compile(r"\.\s*(?P<loop>all|exists|exists_one|filter|map)\s*\(|[()]|\bobject\b")
_MATCHES = re.compile(r"\bmatches\s*\((?:\s*(?:[\w.]+\s*,\s*)?'(\d+)'\s*\))?")
_REPEAT = re.compile(r"(\)?)\{(?:\d*,)?(\d{1,4}),?\}")
_FIELD = re.compile(r"\bobject\b(?:\.(\w++)(?!\s*\())?")


class Expression:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH} characters")
        try:
            self._program = _environment().compile(text)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0].rpartition("<input>:")[2]
            raise ValueError(f"not valid CEL: {cause[:200]}") from None
        self._passes, self._loops, weight, self._literals = _estimate(_STRING.sub("''", text))
        self._regex_size = sum(map(_regex_size, _patterns(text)))
        self._weight = weight * (max(self._regex_size, _REGEX_COST) if self._regex_size else 1)
        fields = set(_FIELD.findall(text))
        self._fields = None if "" in fields else fields

    def evaluate(self, obj: Object) -> Any:
        """A JSON value. The `ValueError` for a failure quotes nothing of the object."""
        if self._fields is not None:
            obj = {key: obj[key] for key in self._fields if key in obj}
        encoded = orjson.dumps(obj)
        values = encoded.count(b",") + 1  # also a quick upper bound on the length of any list
        size = len(encoded) + values * _VALUE_COST
        if self._cost(size, values) > _MAX_COST and self._cost(size, _longest(obj)) > _MAX_COST:
            raise ValueError("the expression is too costly for an object of this size")
        if b"\\u0000" in encoded:  # the library would cut the string there
            obj = orjson.loads(without_nul(encoded))
        try:
            value = self._program.eval(data={"object": obj})
        except RuntimeError:
            raise ValueError(f"the expression loops over {_MAX_ITERATIONS} times") from None
        if value.type() == cel.Type.ERROR:
            missing = str(value.plain_value()).startswith("NOT_FOUND")
            raise ValueError("a key is absent" if missing else "the expression fails on its values")
        return _as_json(value.plain_value())

    def _cost(self, size: int, longest: int) -> int:
        passes = min((longest + self._literals) ** self._passes, _MAX_ITERATIONS)
        calls = min((longest + self._literals) ** self._loops, _MAX_ITERATIONS)
        compiling = calls * self._regex_size * _COMPILE_COST
        return int(passes * self._weight * size + compiling)


def _patterns(text: str) -> list[str]:
    """What each `matches` looks for. The cost of a pattern that is computed cannot be known."""
    strings, numbers = [match[0] for match in _STRING.finditer(text)], count()
    calls = _MATCHES.findall(_STRING.sub(lambda _: f"'{next(numbers)}'", text))
    if "" in calls:
        raise ValueError("the pattern of matches() must be one string, as in name.matches('^a')")
    return [str(_environment().compile(strings[int(n)]).eval().plain_value()) for n in calls]


def _regex_size(pattern: str) -> int:
    """An upper bound on the instructions that it compiles to."""
    repeats = [(bool(of_group), int(times)) for of_group, times in _REPEAT.findall(pattern)]
    atoms = 1 + len(pattern) + sum(times for of_group, times in repeats if not of_group)
    groups = prod(max(times, 1) for of_group, times in repeats if of_group)
    return atoms * groups * (_CLASS_SIZE if "\\p" in pattern.lower() else 1)


def _estimate(code: str) -> tuple[int, int, int, int]:
    """An upper bound on the work, as the library has none on time or memory.

    A loop reads its list once. But each loop around it, or around `object`, may repeat that for
    every item. Returns how deep that goes, the number of loops, a factor for what the operators can
    make of a value, and how many items the expression's own lists can have.
    """
    open_calls: list[bool] = []  # whether each is a loop
    loops: list[str] = []
    passes = 0
    for token in _TOKEN.finditer(code):
        if token["loop"] or token[0] == "object":
            passes = max(passes, sum(open_calls))
            loops += filter(None, [token["loop"]])
        if token[0].endswith("("):
            open_calls.append(bool(token["loop"]))
        elif token[0] == ")" and open_calls:
            open_calls.pop()
    maps, sums, literals = loops.count("map"), code.count("+"), code.count(",") - len(loops)
    # Each `map` can multiply a value by the number of times that it repeats it.
    weight = (1 + sums + (literals if maps else 0)) ** max(maps, 1) * (1 + sums)
    return passes, len(loops), weight, literals


@cache
def _environment() -> cel.Env:
    return cel.NewEnv(variables={"object": cel.Type.DYN})


def _longest(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 1
    return max([len(value), *map(_longest, value.values() if isinstance(value, dict) else value)])


def _as_json(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case list():
            return [_as_json(item) for item in value]
        case dict():
            return {str(key): _as_json(item) for key, item in value.items()}
        case bytes() | bytearray():
            return b64encode(value).decode()
        case datetime():
            return go_time(value)
        case timedelta():
            return value // timedelta(microseconds=1) * 1000  # nanoseconds, as Go writes them
    raise ValueError("the result is not a JSON value")
