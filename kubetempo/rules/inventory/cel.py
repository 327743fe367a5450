"""Tenants' CEL expressions, with a bound on what one evaluation may cost."""

import re
from base64 import b64encode
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import orjson
from cel_expr_python import cel  # type: ignore[import-untyped]

from kubetempo.api.objects import Object
from kubetempo.rules.inventory.payload import go_time, without_nul

MAX_LENGTH = 4096
_MAX_ITERATIONS = 10_000  # the library's own limit
_MAX_COST = 200_000_000  # bytes that may be copied or scanned: some tenths of a second
_REGEX_COST = 20

_STRING = re.compile(r"""(?s)[rR]('''|\"\"\"|['"]).*?\1|('''|\"\"\"|['"])(?:\\.|.)*?\2|//[^\n]*""")
_LOOP = re.compile(r"\.\s*(all|exists|exists_one|filter|map)\s*\(")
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
        code = _STRING.sub("''", text)
        loops = _LOOP.findall(code)
        self._loops, self._commas = len(loops), code.count(",")
        # Each `map` can multiply the size of a value by the number of times that it repeats it.
        repeats = 1 + code.count("+") + max(self._commas - self._loops, 0) * ("map" in loops)
        self._weight = repeats ** max(loops.count("map"), 1) * (1 + code.count("+"))
        self._weight *= _REGEX_COST if "matches" in code else 1
        fields = set(_FIELD.findall(text))
        self._fields = None if "" in fields else fields

    def evaluate(self, obj: Object) -> Any:
        """A JSON value. The `ValueError` for a failure quotes nothing of the object."""
        if self._fields is not None:
            obj = {key: obj[key] for key in self._fields if key in obj}
        encoded = orjson.dumps(obj)
        # The commas are a quick upper bound on the length of any list.
        if self._cost(encoded, encoded.count(b",") + 1) > _MAX_COST and (
            self._cost(encoded, _longest(obj)) > _MAX_COST
        ):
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

    def _cost(self, encoded: bytes, longest: int) -> int:
        iterations = min((longest + self._commas) ** self._loops, _MAX_ITERATIONS)
        return int(iterations * self._weight * (len(encoded) + 64))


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
            return f"{value.total_seconds():.6f}".rstrip("0").removesuffix(".") + "s"
    raise ValueError("the result is not a JSON value")
