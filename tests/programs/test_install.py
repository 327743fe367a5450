"""The package works away from the checkout, however it was installed."""

import asyncio
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import ROOT, alive, descendants, run
from tests.support.waiting import eventually

UV = Path(sys.executable).with_name("uv")


@pytest.fixture(scope="module")
async def repository(tmp_path_factory):
    """The working tree as a fresh git repository."""
    folder = tmp_path_factory.mktemp("repository")
    names = await run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        await run("git", *identity, *command, cwd=folder)
    return folder


async def install(requirement, folder):
    await run(UV, "venv", "--python", sys.executable, folder / "venv")
    pins = ["--constraint", ROOT / "requirements.lock"]
    await run(UV, "pip", "install", "--python", folder / "venv/bin/python", *pins, requirement)
    return folder / "venv/bin/kubetempo"


async def test_the_demo_verifies_itself_from_a_wheel(repository, tmp_path):
    await run(UV, "build", "--out-dir", tmp_path, repository)  # by way of the source distribution
    (wheel,) = tmp_path.glob("*.whl")
    output = await run(await install(wheel, tmp_path), "demo", "--once", cwd=tmp_path)
    assert "Every result was as expected" in output


async def test_the_demo_from_a_git_url_stays_up_and_leaves_nothing_behind(repository, tmp_path):
    program = await install(f"git+file://{repository}", tmp_path)
    output = tmp_path / "output"
    with output.open("w") as file:
        demo = await asyncio.create_subprocess_exec(
            program, "demo", cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    try:
        await eventually(
            lambda: "Temporal UI:" in output.read_text() or demo.returncode, timeout=120
        )
        lines = output.read_text().splitlines()
        invitation = [
            line for line in lines if line.startswith(("export ", "temporal ", "kubetempo "))
        ]
        script = "\n".join([*invitation, "kubectl get resourcesync demo"])
        shown = await run("sh", "-ec", script)
        assert "Signal workflow succeeded" in shown
        assert "Synced" in shown
        children = await descendants(demo.pid)
    finally:
        demo.send_signal(signal.SIGINT)
    assert await asyncio.wait_for(demo.wait(), 60) == 0
    assert len(children) >= 6
    assert not await alive(children)
    assert not Path(invitation[0].partition("=")[2]).exists()
