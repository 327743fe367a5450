"""Puts TLS, client certificates and an API key in front of a Temporal, which has none itself."""

import asyncio
from contextlib import asynccontextmanager, suppress

import yaml

from workers.local import programs
from workers.local.processes import LOOPBACK, free_port, spawn

SERVER_NAME = "temporal.test"


@asynccontextmanager
async def gateway(folder, upstream, authority, api_key):
    """Yields its address. A request without the key has no route."""
    folder.mkdir()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert(SERVER_NAME).private_key_and_cert_chain_pem.write_to_path(
        folder / "own.pem"
    )
    router = {
        "rule": f"Header(`Authorization`, `Bearer {api_key}`)",
        "service": "temporal",
        "tls": {},
    }
    clients = {"caFiles": ["ca.pem"], "clientAuthType": "RequireAndVerifyClientCert"}
    routes = {
        "http": {
            "routers": {"temporal": router},
            "services": {"temporal": {"loadBalancer": {"servers": [{"url": f"h2c://{upstream}"}]}}},
        },
        "tls": {
            "certificates": [{"certFile": "own.pem", "keyFile": "own.pem"}],
            "options": {"default": {"clientAuth": clients}},
        },
    }
    (folder / "routes.yaml").write_text(yaml.safe_dump(routes))
    port = free_port()
    command = [
        await programs.fetch(("traefik 3.*",)) / "traefik",
        f"--entryPoints.grpc.address={LOOPBACK}:{port}",
        "--providers.file.filename=routes.yaml",
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
    ]

    async def listens():
        with suppress(OSError):
            (await asyncio.open_connection(LOOPBACK, port))[1].close()
            return True

    async with spawn(command, folder / "traefik.log") as process:
        await process.wait_until(listens)
        yield f"{LOOPBACK}:{port}"
