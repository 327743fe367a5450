"""What a sink must do.

A sink fails with `transient` or `terminal`, in words that quote no credential and no row. Any
other exception is reported as a bug.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar

from kubetempo.api.kollect.sinks import SinkSpec
from kubetempo.config import Egress
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.inventory.rows import Snapshot


def transient(message: str) -> Problem:
    return Problem("Progressing", message)


def terminal(message: str) -> Blocked:
    """Somebody must change something: the credentials, a right, the sink or the rows."""
    return Blocked("ExportTerminal", message)


def invalid(message: str) -> Blocked:
    """The sink's spec or its Secret is wrong, as can be told without connecting."""
    return Blocked("InvalidSink", message)


@dataclass(frozen=True)
class Settings:
    """All that a sink is made from. When any of it changes, the sink is made again."""

    name: str
    spec: SinkSpec
    egress: Egress
    secret: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    authority: bytes = b""
    """PEM certificates, from `spec.tls`."""

    def credential(self, *keys: str) -> str:
        """The first of these keys that the Secret has, without the newline that editors add."""
        values = (self.secret.get(key, b"").decode("utf-8-sig", "replace").strip() for key in keys)
        return next(filter(None, values), "")


@dataclass(frozen=True)
class Export:
    namespace: str
    """The inventory's, or `cluster` for a cluster-wide one."""
    name: str
    generation: int
    at: datetime
    rows: Snapshot
    previous: Snapshot | None = None
    """What this very sink object last exported for the inventory. `None` asks for a full export,
    which assumes nothing about what the sink holds, and repairs it."""
    sequence: str = ""
    """The same for every attempt at one export, and different once that has succeeded."""


class Sink(ABC):
    """One object serves every inventory that names the sink, each with one export at a time."""

    WRITES_FEW_ROWS_QUICKLY: ClassVar[bool] = False
    """A small export takes milliseconds, so it is worth a local activity."""

    @abstractmethod
    def __init__(self, settings: Settings) -> None:
        """Check the settings. Connect only when asked to do something."""

    @abstractmethod
    async def probe(self) -> None:
        """Show that the sink answers and takes the credentials. Changes nothing."""

    @abstractmethod
    async def export(self, export: Export) -> None:
        """Make the sink hold the rows. It may be cancelled at any point, and is then repeated."""

    async def verify(self, export: Export) -> None:
        """Export only if the sink turns out to lack these rows. Not every sink can tell."""
        return

    @abstractmethod
    async def close(self) -> None:
        """Free what the sink holds. Nothing is in progress."""
