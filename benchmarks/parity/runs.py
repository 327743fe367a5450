"""Plays a scenario on a fresh control plane: with the original, with kubetempo, or with both."""

import asyncio
import json
import os
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import yaml

from benchmarks.bench import Bench, fresh_bench
from benchmarks.parity.differences import across_clusters, differences, within_a_cluster
from benchmarks.parity.scenario import Scenario
from benchmarks.parity.servers import SERVERS, Results, Source, read_objects
from benchmarks.peers import UNI_REPLICATOR, Peer
from kubetempo.api.objects import Object
from kubetempo.problems import Problem
from workers.local.audit import AuditedRequest
from workers.local.controller import install, local_controller
from workers.options import Exit

_QUIET_SECONDS = 4  # no signal that all five controllers share says that the work is done
_PATIENCE = 180

_INSTALL = """
    kubetempo manifests --config "$CONFIG" | kubectl apply --server-side --force-conflicts -f -
"""
_PLAN = 'kubetempo manifests --config "$CONFIG" | kubetempo plan --config "$CONFIG" -A -f - -o json'

Story = dict[str, Results]
"""The results after each step."""


@dataclass(frozen=True)
class Original:
    peer: Peer
    program: Path
    crds: list[Object]


async def with_original(scenario: Scenario, original: Original) -> Story:
    async with _staged(scenario, original.crds, temporal=False) as stage, stage.running(original):
        return {step: await stage.play(step) for step in scenario.steps}


async def with_kubetempo(scenario: Scenario) -> Story:
    first, *later = scenario.steps
    async with _staged(scenario, None) as stage, stage.running_kubetempo():
        await stage.sh(scenario.steps[first])
        await stage.grant()
        story = {first: across_clusters(await stage.settled())}
        return story | {step: await stage.play(step) for step in later}


async def with_switch(scenario: Scenario, original: Original) -> tuple[list[str], Story]:
    """As docs/switching.md has it. Returns what the switch itself did, and the later steps."""
    first, *later = scenario.steps
    async with _staged(scenario, original.crds) as stage:
        async with stage.running(original):
            await stage.play(first)
            await stage.grant()
            lines = list(_foreseen(await stage.plan()))
            await stage.settled()
        before, mark = await stage.read(), stage.bench.audit.mark()
        await stage.sh(_INSTALL)
        async with stage.running_kubetempo():
            await stage.settled()
            # A full pass writes every row and file anew, so these are kubetempo's own.
            await stage.sh("kubetempo resync --all -A --wait", Exit.TROUBLE)
            after = await stage.settled()
            lines += differences(within_a_cluster(before), within_a_cluster(after))
            lines += _writes(stage.bench.requests(mark))
            lines += _troubles(await stage.sh("kubetempo status -A -o json", Exit.TROUBLE))
            return lines, {step: await stage.play(step) for step in later}


@dataclass(frozen=True)
class _Stage:
    scenario: Scenario
    bench: Bench
    sources: list[Source]

    @asynccontextmanager
    async def running(self, original: Original) -> AsyncIterator[None]:
        peer = original.peer
        if peer is UNI_REPLICATOR:
            peer = replace(peer, arguments=lambda bench: [f"--config={_config_file(bench)}"])
        async with peer.run(original.program, self.bench) as process, process.supervised():
            yield

    @asynccontextmanager
    async def running_kubetempo(self) -> AsyncIterator[None]:
        bench, config = self.bench, self.scenario.config
        kubeconfig = await install(bench.cluster, config)
        run = ["run", f"--temporal-address={bench.temporal_address}"]
        async with local_controller(bench.folder / "controller", kubeconfig, config, *run):
            yield

    async def play(self, step: str) -> Results:
        await self.sh(self.scenario.steps[step])
        return across_clusters(await self.settled())

    async def plan(self) -> Object:
        plan: Object = json.loads(await self.sh(_PLAN, Exit.TROUBLE))
        return plan

    async def grant(self) -> None:
        await self.sh("\n".join((await self.plan())["grants"]))

    async def read(self) -> Results:
        return {name: each for s in self.sources for name, each in (await s.read()).items()}

    async def settled(self) -> Results:
        """The results, once they have stopped changing."""
        results, changed = await self.read(), time.monotonic()
        async with asyncio.timeout(_PATIENCE):
            while time.monotonic() - changed < _QUIET_SECONDS:
                await asyncio.sleep(1)
                earlier, results = results, await self.read()
                if within_a_cluster(earlier) != within_a_cluster(results):
                    changed = time.monotonic()
        return results

    async def sh(self, script: str, tolerated: int = 0) -> str:
        """kubectl and kubetempo lead to this stage, and know nothing of the user's own."""
        bench = self.bench
        folders = [bench.cluster.bin, Path(sys.executable).parent, os.defpath]
        variables = {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": str(bench.folder),
            "KUBECONFIG": str(bench.cluster.kubeconfig),
            "TEMPORAL_ADDRESS": bench.temporal_address,
            "CONFIG": str(_config_file(bench)),
        }
        process = await asyncio.create_subprocess_exec(
            *("sh", "-ec", script),
            cwd=self.scenario.path.parent,
            env=variables | {k: v for each in self.sources for k, v in each.variables.items()},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        output, errors = await process.communicate()
        if process.returncode not in (0, tolerated):
            raise Problem("ProcessFailed", f"this has failed:\n{script}\n{errors.decode()}")
        return output.decode()


@asynccontextmanager
async def _staged(
    scenario: Scenario, crds: list[Object] | None, *, temporal: bool = True
) -> AsyncIterator[_Stage]:
    async with AsyncExitStack() as stack:
        bench = await stack.enter_async_context(fresh_bench(crds, temporal=temporal))
        _config_file(bench).write_text(yaml.safe_dump(scenario.config))
        sources = [Source({}, partial(read_objects, bench.admin, scenario.kinds))]
        for name in scenario.servers:
            server = SERVERS[name](bench.folder / name, scenario)
            sources.append(await stack.enter_async_context(server))
        stage = _Stage(scenario, bench, sources)
        await stage.sh(scenario.prepare)
        yield stage


def _config_file(bench: Bench) -> Path:
    return bench.folder / "config.yaml"


def _foreseen(plan: Object) -> Iterator[str]:
    """All that `plan` still has to say after its grants were given, updates and exports aside."""
    yield from (f"plan asks for {grant}" for grant in plan["grants"])
    for item in plan["items"]:
        for why in item["refusals"]:
            yield f"plan refuses {item['id']}: {why['reason']}: {why['message']}"
        for each in item["changes"]:
            if each["action"] not in ("update", "export"):
                what = f"{each['kind']} {each['namespace']}/{each['name']}"
                yield f"plan would {each['action']} {what}"


def _writes(requests: list[AuditedRequest]) -> Iterator[str]:
    writes = Counter(each for each in requests if each.writes and each.resource != "events")
    for each, number in writes.items():
        yield f"audit: {number} x {each.verb} {each.resource} {each.namespace}/{each.name}"


def _troubles(status: str) -> Iterator[str]:
    for item in json.loads(status)["items"]:
        if item["state"] != "Ready":
            yield f"status of {item['id']}: {item['state']}: {item['reason']}: {item['message']}"
