"""Notes that running programs leave, by which commands find the local Temporal of a cluster.

A note counts for as long as its writer holds a lock on it, so a killed program misleads nobody.
"""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import orjson
import platformdirs


@dataclass(frozen=True)
class Note:
    """A Temporal gives its `address` and `ui`; a controller its `cluster` and any `address`."""

    address: str = ""
    ui: str = ""
    cluster: str = ""
    pid: int = field(default_factory=os.getpid)


@contextmanager
def leave(note: Note) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # without a home folder, commands need to be told the address
            _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            _read_all()  # for the sweep
            file = stack.enter_context(tempfile.NamedTemporaryFile(dir=_folder()))
            fcntl.flock(file, fcntl.LOCK_EX)
            os.write(file.fileno(), orjson.dumps(note))
        yield


def local_temporals(cluster: str | None = None) -> list[Note]:
    """Those that kubetempo runs on this machine, or only those that serve this API server."""
    notes = _read_all()
    controllers = [note for note in notes if note.cluster == cluster]
    return [
        temporal
        for temporal in notes
        if temporal.ui
        and (
            cluster is None
            or any(temporal.pid == c.pid or temporal.address == c.address for c in controllers)
        )
    ]


def _folder() -> Path:
    return platformdirs.user_state_path("kubetempo") / "running"


def _read_all() -> list[Note]:
    """Removes the notes that nobody holds. An empty one is still being written."""
    notes = []
    for path in _folder().glob("*"):
        with suppress(OSError, TypeError, ValueError), path.open("rb") as file:
            note = Note(**orjson.loads(file.read()))
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()
            except BlockingIOError:
                notes.append(note)
    return notes
