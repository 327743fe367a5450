import asyncio
import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import orjson

from workers.local.processes import environment_without

ROOT = Path(__file__).parents[2]
KUBETEMPO = Path(sys.executable).with_name("kubetempo")


class Finished(NamedTuple):
    status: int
    out: str
    err: str


async def execute(*command, cwd=None, env=None, stdin=b"", stderr=asyncio.subprocess.PIPE):
    """Run a command out of reach of the user's own cluster, Temporal and configuration."""
    environment = environment_without("TEMPORAL_", "KUBERNETES_", "KUBECONFIG", "KUBETEMPO_UI") | {
        "KUBECONFIG": "/nonexistent",
        "TEMPORAL_CONFIG_FILE": "/nonexistent",
        "XDG_STATE_HOME": os.devnull,
    }
    process = await asyncio.create_subprocess_exec(
        *map(str, command),
        cwd=cwd,
        env=environment | (env or {}),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=stderr,
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(stdin), 300)
    finally:
        if process.returncode is None:
            process.kill()
    return Finished(process.returncode, out.decode(), (err or b"").decode())


async def run(*command, cwd=None, env=None, status=0):
    """All that a command prints."""
    finished = await execute(*command, cwd=cwd, env=env, stderr=asyncio.subprocess.STDOUT)
    assert finished.status == status, finished.out
    return finished.out


class CommandLine:
    """`kubetempo`, as it runs in a terminal that has these variables."""

    def __init__(self, **env):
        self.env = {name: str(value) for name, value in env.items()}

    async def __call__(self, words, status=0, stdin=""):
        """A `status` of `None` accepts both success and trouble."""
        finished = await execute(KUBETEMPO, *shlex.split(words), env=self.env, stdin=stdin.encode())
        assert finished.status in ((0, 3) if status is None else (status,)), finished
        assert "Traceback" not in finished.err, finished.err
        return finished

    async def data(self, words, status=0, stdin=""):
        return orjson.loads((await self(f"{words} -o json", status, stdin)).out)

    async def complaint(self, words, stdin=""):
        """The one line that it fails with."""
        _, out, err = await self(words, 1, stdin)
        assert not out
        (line,) = err.splitlines()
        return line


async def descendants(pid):
    table = [line.split() for line in (await run("ps", "-A", "-o", "pid=,ppid=")).splitlines()]
    found = [pid]
    for parent in found:
        found.extend(int(child) for child, ppid in table if int(ppid) == parent)
    return found[1:]


async def alive(pids):
    table = [line.split() for line in (await run("ps", "-A", "-o", "pid=,stat=")).splitlines()]
    return {int(pid) for pid, state in table if not state.startswith("Z")} & set(pids)
