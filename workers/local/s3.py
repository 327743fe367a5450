"""SeaweedFS with its S3 gateway, on loopback."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from workers.local import programs
from workers.local.certificates import certify_localhost
from workers.local.processes import LOOPBACK, Process, free_port, spawn

_SEAWEEDFS = ("seaweedfs >=4.18,<5",)
_RIGHTS = {"writer": ["Read", "List", "Write"], "reader": ["Read", "List"]}
BUCKET = "inventories"


@dataclass(frozen=True)
class LocalS3:
    url: str
    tls_url: str
    authority: bytes
    secret_key: str
    """Of both access keys: `writer` and `reader`."""
    process: Process


@asynccontextmanager
async def local_s3(folder: Path) -> AsyncIterator[LocalS3]:
    """It has one bucket, `BUCKET`."""
    program = await programs.fetch(_SEAWEEDFS) / "weed"
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    secret_key = secrets.token_urlsafe()
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": secret_key}], "actions": to}
        for name, to in _RIGHTS.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    authority = certify_localhost(folder / "server.pem")
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    ports["s3.port.https"] = free_port()
    flags = ports | {
        "dir": folder,
        "ip": LOOPBACK,
        "ip.bind": LOOPBACK,
        "master.telemetry": "false",
        "master.peers": "none",  # no election to wait for
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "s3": "true",
        "s3.config": "s3.json",
        "s3.cert.file": "server.pem",
        "s3.key.file": "server.pem",
        "s3.port.iceberg": 0,
    }
    command = [str(program), "server", *(f"-{name}={value}" for name, value in flags.items())]
    url, tls_url = (
        f"http://{LOOPBACK}:{ports['s3.port']}",
        f"https://localhost:{ports['s3.port.https']}",
    )
    bucket = f"http://{LOOPBACK}:{ports['filer.port']}/buckets/{BUCKET}/"
    volume = f"http://{LOOPBACK}:{ports['master.port']}/dir/assign?collection={BUCKET}"
    try:
        async with spawn(command, folder / "weed.log", env={"HOME": str(folder)}) as process:
            await process.wait_until(lambda: _answers("GET", f"{url}/status"))
            await process.wait_until(lambda: _answers("POST", bucket))
            for _ in range(2):  # once it has a volume, it takes no write until it is 15 s old
                await process.wait_until(lambda: _answers("POST", volume))
            yield LocalS3(url, tls_url, authority, secret_key, process)
    finally:
        for port in ports.values():  # it names Unix sockets after its ports, always in /tmp
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()


async def _answers(method: str, url: str) -> bool:
    try:
        async with aiohttp.request(method, url, skip_auto_headers=["Content-Type"]) as response:
            return response.ok
    except aiohttp.ClientError:
        return False
