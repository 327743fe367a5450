"""A page of rows, as a query of the read API selects it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import orjson

from kubetempo.api.objects import Object
from kubetempo.rules.inventory.rows import Row, Snapshot

DEFAULT_LIMIT = 500
MAX_LIMIT = 5000

_FILTERS: dict[str, Callable[[Row], str]] = {
    "name": attrgetter("name"),
    "target": attrgetter("target_name"),
    "kind": attrgetter("kind.kind"),
    "group": attrgetter("kind.group"),
    "version": lambda row: row.kind.api_version.rpartition("/")[2],
}


class Query(NamedTuple):
    filters: dict[str, str]
    limit: int
    offset: int
    after: tuple[str, ...]
    """The identity of the last row of the previous page. Unlike an offset, no change moves it."""


def parse_query(parameters: Mapping[str, str]) -> Query:
    def number(key: str, default: int) -> int:
        text = parameters.get(key, "").strip()
        if text and not (text.isdecimal() and len(text) < 10):
            raise ValueError(f"{key} must be a whole number, and not negative")
        return int(text or 0) or default

    filters = {key: value for key in _FILTERS if (value := parameters.get(key, "").strip())}
    limit = min(number("limit", DEFAULT_LIMIT), MAX_LIMIT)
    return Query(filters, limit, number("offset", 0), _read_cursor(parameters.get("continue")))


def page_of(snapshots: Sequence[Snapshot], query: Query) -> tuple[Snapshot, Object | None]:
    """The rows, and the `pagination` that goes with them. `snapshots` are in order."""
    rows = list(chain.from_iterable(snapshots))
    for key, value in query.filters.items():
        field = _FILTERS[key]
        rows = [row for row in rows if field(row) == value]
    offset = query.offset
    if query.after:
        offset = bisect_right(rows, query.after, key=lambda row: row[:5])
    page, has_more = rows[offset : offset + query.limit], offset + query.limit < len(rows)
    pagination: Object = {"limit": query.limit, "offset": offset, "total": len(rows)}
    pagination["hasMore"] = has_more
    if has_more:
        pagination["continue"] = urlsafe_b64encode(orjson.dumps(page[-1][:5])).decode()
    return Snapshot.of(page), pagination if rows else None


def _read_cursor(text: str | None) -> tuple[str, ...]:
    try:
        return tuple(map(str, orjson.loads(urlsafe_b64decode(text)))) if text else ()
    except (ValueError, TypeError):
        raise ValueError("continue is not what an earlier page gave") from None
