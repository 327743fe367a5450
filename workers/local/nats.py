"""A NATS server with JetStream, on loopback."""

import json
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from kubetempo.problems import Problem
from workers.local.processes import LOOPBACK, Process, free_port, spawn


@dataclass(frozen=True)
class LocalNats:
    port: int
    process: Process

    @property
    def url(self) -> str:
        return f"nats://{LOOPBACK}:{self.port}"


@asynccontextmanager
async def local_nats(folder: Path, **settings: object) -> AsyncIterator[LocalNats]:
    """`settings` go into the server's configuration file."""
    search = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])  # where Debian has it
    if not (program := shutil.which("nats-server", path=search)):
        raise Problem("ProgramMissing", "nats-server is missing: apt-get install nats-server")
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    storage = {"store_dir": str(folder), "max_file_store": 2**33}
    config = {"listen": f"{LOOPBACK}:{port}", "jetstream": storage} | settings
    (folder / "nats.conf").write_text(json.dumps(config, indent=1))
    async with spawn([program, "--config", folder / "nats.conf"], folder / "nats.log") as process:

        async def is_up() -> bool:
            return "Server is ready" in process.log.read_text()

        await process.wait_until(is_up)
        yield LocalNats(port, process)
