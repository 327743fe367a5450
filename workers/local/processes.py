"""Child processes that never outlive their parent."""

import asyncio
import ctypes
import os
import pwd
import signal
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from kubetempo.problems import Problem

LOOPBACK = "127.0.0.1"
_START_SECONDS = 120
_PR_SET_PDEATHSIG = 1

_handed_out: set[int] = set()


def free_port(preferred: int = 0) -> int:
    """A loopback port that nothing listens on, and that no earlier call has returned."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            wanted, preferred = preferred, 0
            probe.bind((LOOPBACK, wanted))
            port: int = probe.getsockname()[1]
            if port not in _handed_out:
                _handed_out.add(port)
                # A closed connection lingers for a minute, and keeps the kernel from offering the
                # port to another process before our server has bound it.
                probe.listen()
                with socket.create_connection((LOOPBACK, port)):
                    probe.accept()[0].close()
                return port


@dataclass
class Process:
    name: str
    popen: subprocess.Popen[bytes]
    log: Path

    async def wait_until(self, is_up: Callable[[], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not await is_up():
            if self.popen.poll() is not None:
                raise self._failure("exited while starting")
            if time.monotonic() > deadline:
                raise self._failure(f"did not start in {_START_SECONDS} s")
            await asyncio.sleep(0.05)

    @asynccontextmanager
    async def supervised(self) -> AsyncIterator[None]:
        """Interrupt the block with a `Problem` if the process dies."""

        async def watch() -> None:
            while self.popen.poll() is None:
                await asyncio.sleep(0.5)
            raise self._failure("has stopped")

        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(watch())
            yield
            watching.cancel()

    async def stop(self, grace: float) -> None:
        """Ask it to end, and after `grace` seconds make it."""
        try:
            if grace:
                self.popen.terminate()
                with suppress(subprocess.TimeoutExpired):
                    await asyncio.to_thread(self.popen.wait, grace)
        finally:
            self.popen.kill()
            self.popen.wait()

    def _failure(self, what: str) -> Problem:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
        return Problem("ProcessFailed", f"{self.name} {what}. The end of its log:\n{tail}")


@asynccontextmanager
async def spawn(
    command: Sequence[str | Path],
    log: Path,
    *,
    grace: float = 0,
    env: Mapping[str, str] | None = None,
    account: pwd.struct_passwd | None = None,
) -> AsyncIterator[Process]:
    """Run a program for the length of the block. Give it `grace` if it has data to save."""
    with log.open("wb") as output:
        popen = subprocess.Popen(  # noqa: ASYNC220
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            cwd=log.parent,
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=[] if account else None,
            start_new_session=True,  # Ctrl-C reaches only us, and we stop things in order
            preexec_fn=_die_with_parent() if sys.platform == "linux" else None,
        )
    process = Process(log.stem, popen, log)
    try:
        yield process
    finally:
        await process.stop(grace)


def environment_without(*prefixes: str) -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if not name.upper().startswith(prefixes)
    }


def _die_with_parent() -> Callable[[], object]:
    prctl = ctypes.CDLL(None).prctl  # looked up here: a forked child must not take locks
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
