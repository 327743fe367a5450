"""Paths into objects: JSONPath to read a value, dotted keys to place one.

Paths are split into steps here, because jsonpath-ng's grammar trips over everyday keys (`where`,
`é`, `007`) and reads `[0]` of a string. It evaluates the filters, slices and unions.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import takewhile
from typing import Any

from jsonpath_ng import JSONPath
from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext.parser import parse

from kubetempo.rules.budget import Budget

MAX_LENGTH = 1024
MAX_STEPS = 64
MAX_OPERANDS = 16

Keys = tuple[str, ...]

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NAME = r"(?:[^\s.\[\]{}*'\"\\$@?,()`|]|\\\.)++"
_STEP = re.compile(
    rf"""(?P<descend>\.(?=\.))
       | \.(?P<name>{_NAME})
       | \.?\[\s*(?P<quoted>{_QUOTED})\s*\]
       | \.?\[\s*(?P<index>-?[0-9]{{1,9}})\s*\]
       | (?P<all>\.\*|\.?\[\s*\*\s*\])
       | \.?(?P<selector>\[(?:{_QUOTED}|\[(?:{_QUOTED}|[^\[\]'"])*+\]|[^\[\]'"])++\])""",
    re.VERBOSE,
)
# Regular expressions, sorts and searches inside a filter have no bound on their cost.
_UNSUPPORTED = re.compile(r"=~|`|\$|\.\.|\*|\+|.\[\s*\?|\[\s*[/\\]")
# In a filter, each of these would multiply the values that the next one sees.
_BRANCHING = re.compile(r"[,:]|(?<!\|)\|(?!\|)")
_KEY = re.compile(rf"\.(?P<name>[^.\[\]]++)|\.?\[\s*(?P<quoted>{_QUOTED})\s*\]")


class _Many(Enum):
    CHILDREN = "*"
    DESCENDANTS = ".."


@dataclass(frozen=True)
class _Selector:
    path: JSONPath
    is_filter: bool

    def find(self, value: Any, budget: Budget) -> Iterator[Any]:
        """A filter is given one item at a time, so that it can be stopped between two."""
        for part in ([child] for child in _children(value)) if self.is_filter else [value]:
            budget.check()
            try:
                yield from (match.value for match in self.path.find(part))
            except (NotImplementedError, TypeError):
                raise ValueError("a filter does not fit the object's values") from None


_Step = str | int | _Many | _Selector


@dataclass(frozen=True)
class SourcePath:
    steps: tuple[_Step, ...]

    @property
    def keys(self) -> Keys:
        """The leading steps that are plain keys. All that the path reads lies below them."""
        return tuple(map(str, takewhile(lambda step: isinstance(step, str), self.steps)))

    @property
    def is_plain(self) -> bool:
        return len(self.keys) == len(self.steps)

    def find(self, root: Any, *, strict: bool = False, budget: Budget | None = None) -> list[Any]:
        """If `strict`, an index that a value lacks raises `IndexError`, as in kubectl."""
        values = [root]
        for step in self.steps:
            if len(values) == 1 and type(step) is str and type(values[0]) is dict:  # the usual case
                values = [values[0][step]] if step in values[0] else []
                continue
            budget = budget or Budget()
            budget.check()
            found = [_follow(step, value, budget) for value in values if value is not None]
            if strict and isinstance(step, int) and not all(found):
                raise IndexError(step)
            values = _without_repeats([match for matches in found for match in matches])
        return values

    def remove_from(self, root: Any, budget: Budget, *, keep_positions: bool = False) -> None:
        """With `keep_positions`, an item of a list becomes null."""
        _remove(root, self.steps, budget, keep_positions)


@lru_cache(maxsize=4096)
def source_path(text: str) -> SourcePath:
    """Parse a JSONPath whose `$.` is implied. An empty one selects the whole object."""
    rest = text.strip()
    rest = rest[1:] if rest[:2] in ("$", "$.", "$[") else "." + rest if rest else ""
    steps = tuple(map(_step, _split(_STEP, rest, "a JSONPath such as data.key or spec.items[0]")))
    if steps.count(_Many.DESCENDANTS) > 1:
        raise ValueError("it may use '..' only once")
    return SourcePath(steps)


@lru_cache(maxsize=4096)
def destination_path(text: str) -> Keys:
    """Parse dotted keys. A key that holds a dot goes in brackets: `data['tls.crt']`."""
    expected = "dotted keys such as data.key or data['tls.crt'], with no array index"
    matches = _split(_KEY, "." + text.strip(), expected)
    return tuple(match["name"] or _unquote(match["quoted"]) for match in matches)


def removal_path(text: str) -> SourcePath:
    """Parse a path of keys, indexes and `*`."""
    try:
        path = source_path(text.strip().removeprefix("."))
        if not path.steps or not all(
            isinstance(s, str | int) or s is _Many.CHILDREN for s in path.steps
        ):
            raise ValueError("expected keys, indexes and *, such as spec.ports[*].nodePort")
    except ValueError as error:
        raise ValueError(f"cannot remove {text[:80]!r}: {error}") from None
    return path


def format_keys(keys: Keys) -> str:
    """The inverse of `destination_path`."""
    parts = (f".{key}" if re.fullmatch(r"[\w-]+", key) else f"[{_quote(key)}]" for key in keys)
    return "".join(parts).removeprefix(".")


def _split(pattern: re.Pattern[str], text: str, expected: str) -> list[re.Match[str]]:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters")
    matches, position = [], 0
    while position < len(text):
        if not (match := pattern.match(text, position)):
            raise ValueError(f"expected {expected}; cannot read {text[position:].lstrip('.')!r}")
        matches.append(match)
        position = match.end()
    if len(matches) > MAX_STEPS:
        raise ValueError(f"it has more than {MAX_STEPS} steps")
    return matches


def _step(match: re.Match[str]) -> _Step:
    match match.lastgroup:
        case "descend":
            return _Many.DESCENDANTS
        case "all":
            return _Many.CHILDREN
        case "name":
            return match["name"].replace("\\.", ".")
        case "quoted":
            return _unquote(match["quoted"])
        case "index":
            return int(match["index"])
    return _selector(match["selector"])


def _selector(selector: str) -> _Selector:
    code = re.sub(_QUOTED, "''", selector)
    is_filter = code[1:].lstrip().startswith("?")
    if unsupported := _UNSUPPORTED.search(code) or (is_filter and _BRANCHING.search(code)):
        raise ValueError(f"{unsupported[0]!r} is not supported inside brackets")
    if max(code.count("@"), code.count(",") + 1) > MAX_OPERANDS:
        raise ValueError(f"a filter or a list of keys may name at most {MAX_OPERANDS} fields")
    try:
        return _Selector(parse("$" + selector), is_filter)
    except (JSONPathError, RecursionError):
        raise ValueError(f"{selector} is not a filter, a slice or a list of keys") from None


def _quote(key: str) -> str:
    return "'" + json.dumps(key, ensure_ascii=False)[1:-1].replace("'", "\\'") + "'"


def _unquote(quoted: str) -> str:
    as_json = {"\\'": "'", '"': '\\"', "\\.": "."}  # kubectl needs `\.` between quotes too
    inner = re.sub(r'\\.|"', lambda match: as_json.get(match[0], match[0]), quoted[1:-1])
    try:
        return str(json.loads(f'"{inner}"').encode().decode())  # encode() refuses a lone surrogate
    except ValueError:
        raise ValueError(f"{quoted!r} has an invalid escape") from None


def _follow(step: _Step, value: Any, budget: Budget) -> list[Any]:
    match step, value:
        case str(), dict() if step in value:
            return [value[step]]
        case int(), list() if -len(value) <= step < len(value):
            return [value[step]]
        case _Many.CHILDREN, _:
            return _children(value)
        case _Many.DESCENDANTS, _:
            return list(_descendants(value))
        case _Selector(), dict() | list():
            return list(step.find(value, budget))
    return []


def _remove(node: Any, steps: tuple[_Step, ...], budget: Budget, keep_positions: bool) -> None:
    """Generous about spelling, since a field that is missed may be one that had to be hidden."""
    budget.check()
    step, rest = steps[0], steps[1:]
    choices: list[tuple[Any, tuple[_Step, ...]]] = []  # a key or an index, and the steps after it
    if isinstance(node, dict) and step is _Many.CHILDREN:
        choices = [(key, rest) for key in node]
    elif isinstance(node, dict):  # data.tls.crt also means data['tls.crt']
        keys = SourcePath(steps).keys
        joined = ((".".join(keys[:n]), steps[n:]) for n in range(1, len(keys) + 1))
        choices = [choice for choice in joined if choice[0] in node]
    elif isinstance(node, list) and (index := str(step)).removeprefix("-").isdecimal():
        choices = [(int(index), rest)] if -len(node) <= int(index) < len(node) else []
    elif isinstance(node, list):  # a key applies to every item
        after = rest if step is _Many.CHILDREN else steps
        choices = [(position, after) for position in reversed(range(len(node)))]
    for key, after in choices:
        if after:
            _remove(node[key], after, budget, keep_positions)
        elif keep_positions and isinstance(node, list):
            node[key] = None
        else:
            del node[key]


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _descendants(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        yield (current := pending.pop())
        pending.extend(reversed(_children(current)))


def _without_repeats(values: list[Any]) -> list[Any]:
    """Keep each container once, so that `[0,0][0,0]...` cannot multiply the work."""
    unique = {
        id(value) if isinstance(value, dict | list) else -position: value
        for position, value in enumerate(values)
    }
    return list(unique.values())
