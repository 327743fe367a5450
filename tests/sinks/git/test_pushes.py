"""Other writers, refusals, outages and interruptions."""

import asyncio
import base64
import os
import shutil
import sys
from urllib.parse import urlsplit

import pytest

from kubetempo.problems import Blocked, Problem
from tests.support.commands import ROOT, alive, descendants, run
from tests.support.git import PER_RESOURCE, Repository, export, rows
from tests.support.waiting import eventually
from workers.local.git import local_git
from workers.local.processes import spawn


@pytest.mark.parametrize("policy", ["Commit", "ForcePush"])
async def test_concurrent_pushes_all_land(sink, repository, policy):
    sinks = [sink(cluster=c, layout=PER_RESOURCE, git={"pushPolicy": policy}) for c in "abcde"]
    await asyncio.gather(*(s.export(export(rows(n), name=n)) for s in sinks for n in "xy"))
    assert len(await repository.files()) == await repository.commits() == 10


def hold_pushes(repository, folder):
    """The next push waits in the server, once `arrived` exists, for as long as it does."""
    arrived = folder / "arrived"
    repository.hook(f'rm "$0"; touch {arrived}; while [ -e {arrived} ]; do sleep 0.02; done')
    return arrived


async def test_a_commit_made_during_our_push_survives_force_push(sink, repository, tmp_path):
    made = sink(git={"pushPolicy": "ForcePush"})
    await made.export(export(rows("cart")))
    arrived = hold_pushes(repository, tmp_path)
    exporting = asyncio.create_task(made.export(export(rows("web"))))
    await eventually(arrived.exists)
    await repository.edit({"README": "hello"})
    arrived.unlink()
    await exporting
    files = await repository.files()
    assert files["README"] == "hello"
    assert "name: web" in files["inventory/shop/all.yaml"]


async def test_a_refusal_quotes_nothing_of_the_servers(sink, server, repository):
    repository.hook(f"printf '\\033[2J{server.token}'; exit 1")
    with pytest.raises(Blocked, match=r"^a hook of the server declined the push$"):
        await sink().export(export(rows("cart")))


async def test_nothing_is_lost_while_the_server_is_down(sink, tmp_path):
    first, second = rows("a"), rows("b")
    async with local_git(tmp_path / "flaky") as server:
        made = sink(server.url, {"token": server.token}, layout=PER_RESOURCE)
        await made.export(export(first))
    with pytest.raises(Problem, match="cannot be reached") as failure:
        await made.export(export(second, first))
    assert not isinstance(failure.value, Blocked)
    async with local_git(tmp_path / "flaky", port=urlsplit(server.url).port, token=server.token):
        await made.export(export(second, first))
    assert list(await Repository(server.repository).files()) == ["default/shop/deployment/b.yaml"]


async def test_a_cancelled_export_leaves_nothing_and_can_be_repeated(
    sink, server, repository, scratch, tmp_path
):
    made, first, second = sink(layout=PER_RESOURCE), rows("a"), rows("b")
    idle = set(await descendants(os.getpid()))
    await made.export(export(first))
    arrived = hold_pushes(repository, tmp_path)
    exporting = asyncio.create_task(made.export(export(second, first)))
    await eventually(arrived.exists)
    await made.probe()  # does not wait for the export
    busy = set(await descendants(os.getpid())) - idle
    commands = await run("ps", "-ww", "-o", "args=", "-p", ",".join(map(str, busy)))
    assert "git push" in commands
    assert server.token not in commands
    assert base64.b64encode(f"x-access-token:{server.token}".encode()).decode() not in commands
    exporting.cancel()
    await asyncio.wait([exporting])
    assert not list(scratch.glob("kubetempo-*"))
    await eventually(lambda: all_ended(busy))
    await made.export(export(second, first))
    assert list(await repository.files()) == ["default/shop/deployment/b.yaml"]


async def all_ended(pids):
    return not await alive(pids)


async def test_a_killed_controller_leaves_nothing(server, repository, scratch, tmp_path):
    arrived = hold_pushes(repository, tmp_path)
    program = (
        "import asyncio; from tests.support.git import *; "
        f"asyncio.run(git_sink({server.url!r}, dict(token={server.token!r}))"
        ".export(export(rows())))"
    )
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(ROOT)}
    async with spawn([sys.executable, "-c", program], tmp_path / "log", env=environment) as process:
        await eventually(arrived.exists)
        children = await descendants(process.popen.pid)
        assert children
        assert list(scratch.glob("kubetempo-*"))
    await eventually(lambda: all_ended(children))
    assert not list(scratch.glob("kubetempo-*"))


async def test_only_abandoned_workspaces_are_swept(sink, scratch):
    await sink().export(export(rows("cart")))
    [living] = scratch.iterdir()
    shutil.copytree(living, scratch / "kubetempo-git-abandoned")
    await sink().probe()
    assert list(scratch.iterdir()) == [living]


async def test_a_controller_without_a_temporary_folder_says_so(sink, scratch):
    scratch.rmdir()
    for attempt in (sink().probe(), sink().export(export(rows()))):
        with pytest.raises(Problem, match="cannot run git: No such file"):
            await attempt
