"""A private bare repository, and the git processes that work in it. None outlives us."""

import asyncio
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from activities.sinks.base import terminal
from kubetempo.rules.inventory.remotes import failure

MAX_FILE_BYTES = 1 << 30
_MAX_MEMORY = 1 << 30
_PREFIX = "kubetempo-git-"
_OLDEST_GIT = (2, 37)  # earlier ones ignore http.curloptResolve
_KEPT_ERROR_BYTES = 8192
_MAX_PACKS = 200
_SPARE_BYTES = 128 << 20

# Leads the process group of every command. Its input ends when we close it, or when we die.
_KEEPER = 'trap "" TERM HUP; read _; kill -TERM 0; rm -rf "$1" || { sleep 1; rm -rf "$1"; }'
# A file that grows too large kills the command. Only fetch would not say why, so it gets an error.
_LIMITED_GIT = (
    'ulimit -c 0; ulimit -f "$1"; ulimit -d "$2" 2>/dev/null; shift 2; '
    '[ "$1" != fetch ] || trap "" XFSZ; exec git "$@"'
)
_CONFIG = {
    "core.bigFileThreshold": "64m",
    "core.compression": "1",
    "core.fsync": "none",
    "fetch.recurseSubmodules": "false",
    "fetch.unpackLimit": "1",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "pack.threads": "1",
}


class Workspace:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self.config: Mapping[str, str] = {}
        """Added to git's configuration. It travels in the environment, never in arguments."""
        self._environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.folder),
            "LC_ALL": "C",
            "GIT_DIR": ".",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
        self._held = ExitStack()
        self._is_sound = False
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, "kubetempo-git", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=self._environment,
            process_group=0,
        )

    async def prepare(self, files: Mapping[str, bytes]) -> None:
        await asyncio.to_thread(_sweep, self.folder.parent)
        lock = self._held.enter_context((self.folder / "claim").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        (self.folder / "claim").rename(self.folder / "in-use")  # never seen unlocked
        version = re.findall(rb"\d+", await self.ask("version"))
        if tuple(map(int, version[:2])) < _OLDEST_GIT:
            raise terminal("the controller needs git 2.37 or later")
        await self.ask("init", "--bare", "--template=")
        for name, content in files.items():
            self._hold(self.folder / name, content)
        self._is_sound = True

    @property
    def is_spent(self) -> bool:
        """Damaged, or grown large: each export adds a pack, and fetching afresh compacts them."""
        if (
            not self._is_sound
            or self._keeper.poll() is not None
            or not (self.folder / "HEAD").exists()
        ):
            return True
        sizes = [pack.stat().st_size for pack in self.folder.glob("objects/pack/*.pack")]
        return len(sizes) > _MAX_PACKS or sum(sizes) > 2 * max(sizes, default=0) + _SPARE_BYTES

    async def aclose(self) -> None:
        self._held.close()
        assert self._keeper.stdin
        self._keeper.stdin.close()
        await _ended(self._keeper)

    def scratch(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self.folder)

    async def ask(self, *arguments: str, stdin: IO[bytes] | None = None) -> bytes:
        """The beginning of a command's output."""
        with await self.run(*arguments, stdin=stdin) as output:
            return output.read(1 << 16)

    async def run(
        self, *arguments: str, stdin: IO[bytes] | None = None, limit: int | None = None
    ) -> IO[bytes]:
        """Returns the output as a file. After a cancellation, close the workspace."""
        config = {**_CONFIG, **self.config}
        environment = self._environment | {"GIT_CONFIG_COUNT": str(len(config))}
        for position, (key, value) in enumerate(config.items()):
            environment[f"GIT_CONFIG_KEY_{position}"] = key
            environment[f"GIT_CONFIG_VALUE_{position}"] = value
        if stdin:
            stdin.seek(0)
        limits = str((limit or MAX_FILE_BYTES) // 512), str(_MAX_MEMORY // 1024)
        with ExitStack() as on_failure:
            output = on_failure.enter_context(self.scratch())
            # Not the loop's own: uvloop cannot join a process group, and forks the whole heap.
            process = subprocess.Popen(  # noqa: ASYNC220
                ["/bin/sh", "-c", _LIMITED_GIT, "git", *limits, *arguments],
                stdin=stdin or subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                cwd=self.folder,
                env=environment,
                process_group=self._keeper.pid,
            )
            errors = await _finish(process)
            if process.returncode == 127:
                raise terminal("the controller lacks the program git")
            if process.returncode == -signal.SIGXFSZ:
                errors = "file too large"
            if process.returncode:
                self._is_sound &= arguments[0] in ("ls-remote", "push")  # these only read
                raise failure(arguments[0], errors)
            on_failure.pop_all()
        output.seek(0)
        return output

    def _hold(self, path: Path, content: bytes) -> None:
        if sys.platform == "linux":  # in memory, so that not even a power cut leaves a key behind
            descriptor = os.memfd_create(path.name)
            self._held.callback(os.close, descriptor)
            path.symlink_to(f"/proc/{os.getpid()}/fd/{descriptor}")
        path.write_bytes(content)
        path.chmod(0o600)


def _sweep(folder: Path) -> None:
    """Remove the workspaces that died together with their keepers, as in a killed container."""
    for path in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if path.lstat().st_uid == os.geteuid():
                with (path / "in-use").open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(path)


async def _finish(process: subprocess.Popen[bytes]) -> str:
    """Wait for a process, without a thread, and return the end of its error output."""
    assert process.stderr
    loop, pipe = asyncio.get_running_loop(), process.stderr.fileno()
    errors, closed = bytearray(), asyncio.Event()

    def read() -> None:
        if not (chunk := os.read(pipe, 1 << 16)):
            closed.set()
        errors[:] = (errors + chunk)[-_KEPT_ERROR_BYTES:]

    loop.add_reader(pipe, read)
    try:
        await closed.wait()
    except asyncio.CancelledError:
        process.kill()
        raise
    finally:
        loop.remove_reader(pipe)
        process.stderr.close()
        await _ended(process)
    return errors.decode(errors="replace")


async def _ended(process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        await asyncio.sleep(0.001)
