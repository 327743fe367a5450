"""Keeps two processes out of one folder."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from kubetempo.problems import Problem


@asynccontextmanager
async def exclusive(folder: Path, *, wait: bool) -> AsyncIterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise Problem("FolderUnusable", f"cannot write to {folder}: {error.strerror}") from None
    with lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if not wait:
                    raise Problem(
                        "FolderUnusable", f"another kubetempo is using {folder}"
                    ) from None
                await asyncio.sleep(0.2)
        yield
