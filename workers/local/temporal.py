"""Temporal's development server, on loopback, with its UI."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from kubetempo import running
from workers.local import programs
from workers.local.locks import exclusive
from workers.local.processes import LOOPBACK, Process, environment_without, free_port, spawn


@dataclass(frozen=True)
class LocalTemporal:
    address: str
    ui: str
    program: Path
    process: Process


@asynccontextmanager
async def local_temporal(
    folder: Path, *, on_disk: bool = False, usual_ports: bool = False, port: int | None = None
) -> AsyncIterator[LocalTemporal]:
    """With `usual_ports` it takes 7233 and 8233 if they are free, where Temporal's tools look.

    On whichever ports it then has, kubetempo's own commands find it.
    """
    program = Path(shutil.which("temporal") or await programs.fetch(programs.TEMPORAL) / "temporal")
    port = port or free_port(7233 if usual_ports else 0)
    ui_port = free_port(8233 if usual_ports else 0)
    folder = folder.absolute()
    command: list[str | Path] = [
        program,
        "server",
        "start-dev",
        f"--ip={LOOPBACK}",
        f"--port={port}",
        f"--ui-port={ui_port}",
        # By default it caches every run that it has seen lately, closed ones too.
        "--dynamic-config-value=history.hostLevelCacheMaxSize=1024",
        "--dynamic-config-value=history.eventsHostLevelCacheMaxSizeBytes=4194304",
    ]
    if on_disk:
        # With a write-ahead log a commit needs no fsync, and a crash still corrupts nothing.
        pragmas = ["--sqlite-pragma=journal_mode=WAL", "--sqlite-pragma=synchronous=NORMAL"]
        command += [f"--db-filename={folder / 'temporal.db'}", *pragmas]
    address = f"{LOOPBACK}:{port}"
    async with (
        exclusive(folder, wait=False),
        spawn(
            command,
            folder / "temporal.log",
            grace=5 if on_disk else 0,
            env=environment_without("TEMPORAL_"),
        ) as process,
    ):
        await process.wait_until(lambda: _is_up(port))
        ui = f"http://{LOOPBACK}:{ui_port}"
        with running.leave(running.Note(address, ui)) if usual_ports else nullcontext():
            yield LocalTemporal(address, ui, program, process)


async def _is_up(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection(LOOPBACK, port)  # the SDK would log a refusal
        writer.close()
        client = await Client.connect(f"{LOOPBACK}:{port}")
        await client.workflow_service.describe_namespace(
            DescribeNamespaceRequest(namespace="default")
        )
    except (OSError, RuntimeError, RPCError):
        return False
    return True
