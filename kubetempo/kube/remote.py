"""Other clusters, reached with kubeconfigs that tenants keep in Secrets."""

import asyncio
import base64
import os
import socket
import ssl
import subprocess
from functools import partial
from math import inf
from weakref import WeakValueDictionary

import aiohttp
import orjson
from cachetools import TTLCache
from pydantic import AwareDatetime, ValidationError

from kubetempo.api.base import Model
from kubetempo.api.objects import Object, name_of, namespace_of
from kubetempo.config import Egress
from kubetempo.kube.access import Access, impersonation, tls_context
from kubetempo.kube.client import Client
from kubetempo.kube.transport import Transport, new_session
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.egress import check_address
from kubetempo.rules.kubeconfig import HeaderText, Kubeconfig, Plugin, parse_kubeconfig

_PLUGIN_TIMEOUT = 8
_IDLE_SECONDS = 60


class Remotes:
    """One client for each distinct kubeconfig. All share a pool, so a client needs no closing."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress
        self._session = new_session(aiohttp.TCPConnector(limit=0, socket_factory=self._socket))
        # A client lasts while a watch has it, or a pass had it lately: rotated credentials go.
        self._clients: WeakValueDictionary[str, Client] = WeakValueDictionary()
        self._recent: TTLCache[Client, None] = TTLCache(maxsize=1024, ttl=_IDLE_SECONDS)

    async def aclose(self) -> None:
        await self._session.close()

    def client(self, secret: Object, key: str) -> Client:
        where = f"Secret {namespace_of(secret)}/{name_of(secret)}"
        data: dict[str, str] = secret.get("data") or {}
        if key not in data:
            keys = ", ".join(sorted(data)[:10]) or "none"
            raise Blocked("KubeconfigNotFound", f"{where} has no key {key!r}. Its keys: {keys}")
        client = self._clients.get(data[key]) or self._new_client(data[key], where)
        self._clients[data[key]], self._recent[client] = client, None
        return client

    def _new_client(self, encoded: str, where: str) -> Client:
        try:
            kubeconfig = parse_kubeconfig(base64.b64decode(encoded), self._egress)
        except Problem as problem:
            raise type(problem)(problem.reason, f"the kubeconfig in {where}: {problem}") from None
        transport = Transport(self._session, partial(_authenticate, kubeconfig), "remote")
        return Client(transport, kubeconfig.namespace)

    def _socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        """Check at the moment of dialling: what a name resolves to can change at any time."""
        family, type_, protocol, _, (host, *_) = address
        check_address(str(host), self._egress)
        return socket.socket(family, type_, protocol)


class _Issued(Model):
    token: HeaderText = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: AwareDatetime | None = None


class _ExecCredential(Model):
    status: _Issued


async def _authenticate(kubeconfig: Kubeconfig) -> Access:
    cluster, user, _ = kubeconfig
    issued = await asyncio.to_thread(_run_plugin, user.exec) if user.exec else _Issued()
    headers = impersonation(user.as_user, user.as_groups)
    if token := issued.token or user.token:
        headers += (("Authorization", f"Bearer {token}"),)
    elif user.username:
        pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        headers += (("Authorization", f"Basic {pair}"),)
    try:
        tls = tls_context(
            cluster.certificate_authority_data,
            issued.client_certificate_data.encode() or user.client_certificate_data,
            issued.client_key_data.encode() or user.client_key_data,
            not cluster.insecure_skip_tls_verify,
        )
    except (ssl.SSLError, ValueError):
        raise Blocked(
            "InvalidKubeconfig",
            f"the kubeconfig for {cluster.server} has a certificate or key that is not valid PEM, "
            "or a key that does not belong to its certificate",
        ) from None
    expiry = issued.expiration_timestamp
    expires = expiry.timestamp() - 10 if expiry else inf
    return Access(cluster.server.rstrip("/"), tls, headers, cluster.tls_server_name, None, expires)


def _run_plugin(plugin: Plugin) -> _Issued:
    """Run a command that the operator has allowed. What it prints may be secret, even on error."""
    info = {
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": False},
    }
    variables = {variable.name: variable.value for variable in plugin.env}
    try:
        finished = subprocess.run(
            [plugin.command, *plugin.args],
            env=os.environ | variables | {"KUBERNETES_EXEC_INFO": orjson.dumps(info).decode()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PLUGIN_TIMEOUT,
            check=True,
        )
        return _ExecCredential.model_validate_json(finished.stdout).status
    except subprocess.CalledProcessError as error:
        cause = f"exited with status {error.returncode}"
    except subprocess.TimeoutExpired:
        cause = f"did not finish in {_PLUGIN_TIMEOUT} s"
    except ValidationError:
        cause = "printed no ExecCredential"
    except (OSError, ValueError):
        cause = "could not be started"
    raise Problem("Unauthorized", f"the credential plugin {plugin.command} {cause}")
