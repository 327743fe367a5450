"""A Git server on loopback: `git http-backend` behind basic authentication."""

import asyncio
import base64
import os
import secrets
import signal
import ssl
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from aiohttp import web

from kubetempo.problems import Problem
from workers.local.processes import LOOPBACK, free_port

USER = "x-access-token"


@dataclass(frozen=True)
class LocalGit:
    url: str
    token: str
    """The password of `USER`."""
    repository: Path
    """Bare. Every repository beside it is served too."""


def git_environment() -> dict[str, str]:
    """Keeps git from the user's own configuration."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
    }


def create_repository(path: Path) -> None:
    command = ["git", "init", "--quiet", "--bare", "--initial-branch=main", str(path)]
    try:
        subprocess.run(command, env=git_environment(), check=True)
    except FileNotFoundError:
        raise Problem("ProcessFailed", "the program git is not installed") from None


@asynccontextmanager
async def local_git(
    folder: Path, *, port: int | None = None, token: str = "", tls: ssl.SSLContext | None = None
) -> AsyncIterator[LocalGit]:
    """Give the same folder, port and token to start it again."""
    repository = folder.absolute() / "inventory.git"
    if not repository.exists():
        create_repository(repository)
    port, token = port or free_port(), token or secrets.token_hex(16)
    authorization = b"Basic " + base64.b64encode(f"{USER}:{token}".encode())

    async def serve(request: web.BaseRequest) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, authorization):
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        with tempfile.TemporaryFile() as body:
            async for chunk in request.content.iter_any():
                body.write(chunk)
            body.seek(0)
            return await _ask_backend(request, body, repository.parent)

    runner = web.ServerRunner(
        web.Server(serve, access_log=None, handler_cancellation=True), shutdown_timeout=0.1
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, port, ssl_context=tls).start()
        url = f"{'https' if tls else 'http'}://{LOOPBACK}:{port}/{repository.name}"
        yield LocalGit(url, token, repository)
    finally:
        await runner.cleanup()


async def _ask_backend(request: web.BaseRequest, body: IO[bytes], root: Path) -> web.Response:
    variables = {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": USER,
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string,
        "CONTENT_TYPE": request.content_type,
    }
    backend = await asyncio.create_subprocess_exec(
        *("git", "-c", "receive.autogc=false", "http-backend"),  # gc would outlive the server
        stdin=body,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=git_environment() | variables,
        start_new_session=True,
    )
    try:
        output, _ = await backend.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(backend.pid, signal.SIGTERM)  # on which git removes its locks
        await backend.wait()
        raise
    head, _, content = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)
