"""A real Postgres on loopback, with a password."""

import asyncio
import os
import pwd
import secrets
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import asyncpg

from workers.local import programs
from workers.local.processes import LOOPBACK, Process, environment_without, free_port, spawn

USER = "postgres"


class LocalPostgres:
    _process: Process

    def __init__(self, folder: Path, bin_: Path, account: pwd.struct_passwd | None) -> None:
        self.bin = bin_
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.dsn = f"postgres://{USER}:{self.password}@{LOOPBACK}:{self.port}/postgres"
        self._folder = folder
        self._account = account
        self._running = AsyncExitStack()

    def write(self, name: str, content: bytes) -> None:
        """A file that only the server can read."""
        (path := self._folder / name).touch(mode=0o600)
        path.write_bytes(content)
        if self._account:
            shutil.chown(path, self._account.pw_uid)

    async def initialise(self, files: Mapping[str, bytes]) -> None:
        self.write("password", self.password.encode())
        flags = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale"]
        process = await self._start("initdb", "-D", "data", "-U", USER, "--no-sync", *flags)
        await process.wait_until(lambda: asyncio.to_thread(lambda: process.popen.wait() == 0))
        for name, content in files.items():
            self.write(f"data/{name}", content)

    async def start(self) -> None:
        tls = "on" if (self._folder / "data/server.key").exists() else "off"
        flags = [f"--listen_addresses={LOOPBACK}", "--unix_socket_directories=", f"--ssl={tls}"]
        self._process = await self._start("postgres", "-D", "data", f"--port={self.port}", *flags)
        self._running.push_async_callback(self._quit)
        await self._process.wait_until(self._is_up)

    async def stop(self) -> None:
        """At once, as in a crash."""
        await self._running.aclose()

    async def kill(self) -> None:
        """The children end when they notice, and until then it cannot be started again."""
        self._process.popen.kill()
        await self.stop()

    async def _start(self, program: str, *arguments: str) -> Process:
        started = spawn(
            [self.bin / program, *arguments],
            self._folder / f"{program}.log",
            env=environment_without("PG"),
            account=self._account,
        )
        return await self._running.enter_async_context(started)

    async def _quit(self) -> None:
        self._process.popen.send_signal(signal.SIGQUIT)  # unlike SIGKILL, it ends the children too
        await asyncio.to_thread(self._process.popen.wait)

    async def _is_up(self) -> bool:
        try:
            await (await asyncpg.connect(self.dsn, ssl=False)).close()
        except (OSError, asyncpg.PostgresError):
            return False
        return True


@asynccontextmanager
async def local_postgres(files: Mapping[str, bytes] | None = None) -> AsyncIterator[LocalPostgres]:
    """With the `files` server.crt and server.key, it offers TLS."""
    # Postgres refuses to run as root, and nobody else may enter root's folders.
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    bin_ = await programs.fetch(programs.POSTGRES, for_all_users=account is not None)
    with tempfile.TemporaryDirectory(prefix="kubetempo-postgres-") as name:
        if account:
            shutil.chown(name, account.pw_uid)
        server = LocalPostgres(Path(name), bin_, account)
        try:
            await server.initialise(files or {})
            await server.start()
            yield server
        finally:
            await server.stop()
