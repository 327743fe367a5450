"""Git servers, sinks that lead to them, and another writer who uses the ordinary client."""

import asyncio
import os
import shutil
import tempfile
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from activities.sinks.base import Export, Settings
from activities.sinks.git import GitSink
from kubetempo.api.kollect.sinks import SnapshotSinkSpec
from kubetempo.api.objects import Kind
from kubetempo.config import Egress
from kubetempo.rules.inventory.payload import make_row
from kubetempo.rules.inventory.rows import Snapshot
from tests.support.commands import run
from workers.local import programs
from workers.local.git import create_repository, git_environment
from workers.local.processes import LOOPBACK, free_port, spawn

DEPLOYMENT = Kind("apps/v1", "Deployment")
NOON = datetime(2026, 5, 4, 12, 0, 0, 250000, UTC)
PER_RESOURCE = {"mode": "perResource"}
_NOBODY = 65534
_minutes = count()


def row(name, namespace="shop", kind=DEPLOYMENT, **attributes):
    return make_row(("shop", "apps"), kind, namespace, name, f"u-{name}", attributes)


def embedding(name, key="resource"):
    return row(name, **{key: {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"n": name}}})


def rows(*names):
    return Snapshot.of(row(name) if isinstance(name, str) else name for name in names)


def export(snapshot, previous=None, name="all", generation=1):
    """Each is a minute later than the last."""
    at = NOON + timedelta(minutes=next(_minutes))
    return Export("shop", name, generation, at, snapshot, previous)


def git_sink(endpoint, secret, *, name="out", authority=b"", egress=None, **spec):
    spec = SnapshotSinkSpec.model_validate({"type": "git", "endpoint": endpoint} | spec)
    secret = {key: value.encode() for key, value in secret.items()}
    return GitSink(Settings(name, spec, egress or Egress(allowLoopback=True), secret, authority))


async def git(*arguments, cwd=None):
    identity = "-c", "user.name=other", "-c", "user.email=other@example.com"
    return await run("git", *identity, *arguments, cwd=cwd, env=git_environment())


@dataclass
class Repository:
    path: Path
    branch: str = "main"

    async def ask(self, *arguments):
        return await git(f"--git-dir={self.path}", *arguments)

    async def commits(self):
        return int(await self.ask("rev-list", "--count", "--all"))

    async def last_change(self):
        changes = await self.ask("show", "--format=", "--name-status", "--no-renames", self.branch)
        return sorted(changes.replace("\t", " ").splitlines())

    @asynccontextmanager
    async def clone(self):
        with tempfile.TemporaryDirectory() as folder:
            await git("clone", "-c", "transfer.fsckObjects=1", "--no-local", self.path, folder)
            await git("checkout", self.branch, cwd=folder)
            yield Path(folder)

    async def files(self):
        """The text of each file, but for the records of who owns which."""
        async with self.clone() as folder:
            paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
            return {
                str(path): (folder / path).read_text()
                for path in paths
                if path.parts[0] not in (".git", ".kubetempo")
            }

    async def edit(self, changes):
        """Commit as somebody else. `None` deletes a file, and a `Path` makes it a link."""
        with tempfile.TemporaryDirectory() as folder:
            await git("clone", self.path, folder)
            await git("checkout", "-B", self.branch, cwd=folder)
            for name, content in changes.items():
                path = Path(folder, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)
                if isinstance(content, Path):
                    path.symlink_to(content)
                elif content is not None:
                    path.write_text(content)
            await git("add", "--all", cwd=folder)
            await git("commit", "--message=by hand", cwd=folder)
            await git("push", "origin", self.branch, cwd=folder)

    def hook(self, script):
        """Run this before each push is accepted."""
        path = self.path / "hooks/pre-receive"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)


@dataclass
class SshServer:
    port: int
    repository: Repository
    key: str
    host_key: str

    def url(self, host=LOOPBACK):
        return f"ssh://{host}:{self.port}{self.repository.path}"

    def secret(self, host=LOOPBACK):
        known_hosts = f"[{host}]:{self.port} {self.host_key}"
        return {"ssh-privatekey": self.key, "known_hosts": known_hosts}


async def new_key(path, passphrase=""):
    await run("ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path)
    return path.read_text(), path.with_suffix(".pub").read_text()


@asynccontextmanager
async def ssh_server():
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        key, _ = await new_key(folder / "client")
        _, host_key = await new_key(folder / "host")
        create_repository(folder / "inventory.git")
        command = await _sshd(folder)
        options = {
            "ListenAddress": f"{LOOPBACK}:{port}",
            "HostKey": folder / "host",
            "AuthorizedKeysFile": folder / "client.pub",
            "SetEnv": f'"PATH={os.environ["PATH"]}"',
            "StrictModes": "no",
            "PerSourcePenalties": "no",
            "PidFile": "none",
        }
        command += ["-De", "-f", os.devnull, *(f"-o{k}={v}" for k, v in options.items())]
        async with spawn(command, folder / "sshd.log") as process:
            await process.wait_until(lambda: _listens(port))
            yield SshServer(port, Repository(folder / "inventory.git"), key, host_key)


async def _sshd(folder):
    """A command for an sshd that knows one made-up account, and none of the machine's."""
    prefix = (await programs.fetch(("openssh", "nss_wrapper"))).parent
    uid, gid, demote = os.geteuid(), os.getegid(), []
    if not uid:  # as root it wants an account and a folder of the system's, so nobody runs a copy
        uid = gid = _NOBODY
        prefix = shutil.copytree(prefix, folder / "openssh", symlinks=True)
        await run("chown", "-hR", f"{uid}:{gid}", folder)
        demote = [
            "setpriv",
            f"--reuid={uid}",
            f"--regid={gid}",
            "--clear-groups",
            "--pdeathsig=keep",
        ]
    (folder / "passwd").write_text(f"git:x:{uid}:{gid}::{folder}:/bin/sh\n")
    (folder / "group").write_text(f"git:x:{gid}:\n")
    return [
        *(*demote, "env", f"LD_PRELOAD={prefix}/lib/libnss_wrapper.so"),
        *(f"NSS_WRAPPER_PASSWD={folder}/passwd", f"NSS_WRAPPER_GROUP={folder}/group"),
        prefix / "bin/sshd",
        f"-oSshdSessionPath={prefix}/libexec/sshd-session",
        f"-oSshdAuthPath={prefix}/libexec/sshd-auth",
    ]


async def _listens(port):
    try:
        _, writer = await asyncio.open_connection(LOOPBACK, port)
    except OSError:
        return False
    writer.close()
    return True
