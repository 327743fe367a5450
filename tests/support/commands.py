import asyncio
import sys
from pathlib import Path

from workers.local.processes import environment_without

ROOT = Path(__file__).parents[2]
KUBETEMPO = Path(sys.executable).with_name("kubetempo")


async def run(*command, cwd=None, env=None, status=0):
    """Run a command out of reach of the user's own cluster and Temporal, and return its output."""
    environment = environment_without("TEMPORAL_", "KUBERNETES_", "KUBECONFIG") | {
        "KUBECONFIG": "/nonexistent"
    }
    process = await asyncio.create_subprocess_exec(
        *map(str, command),
        cwd=cwd,
        env=environment | (env or {}),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        output = (await asyncio.wait_for(process.communicate(), 300))[0].decode()
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == status, output
    return output


async def descendants(pid):
    table = [line.split() for line in (await run("ps", "-A", "-o", "pid=,ppid=")).splitlines()]
    found = [pid]
    for parent in found:
        found.extend(int(child) for child, ppid in table if int(ppid) == parent)
    return found[1:]


async def alive(pids):
    table = [line.split() for line in (await run("ps", "-A", "-o", "pid=,stat=")).splitlines()]
    return {int(pid) for pid, state in table if not state.startswith("Z")} & set(pids)
