"""The controller's own cluster, with the operator's credentials."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import yaml
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException, load_incluster_config
from kubernetes_asyncio.config.kube_config import KubeConfigLoader, KubeConfigMerger

from kubetempo.api.objects import Object
from kubetempo.kube.access import Access, impersonation, tls_context
from kubetempo.kube.client import Client
from kubetempo.kube.transport import DEFAULT_TIMEOUT, Transport, new_session
from kubetempo.problems import Problem

_REREAD_SECONDS = 60  # tokens in files are rotated
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class HomeOptions:
    kubeconfig: Path | None = None
    context: str | None = None
    cluster: str | None = None
    user: str | None = None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()
    timeout: float = DEFAULT_TIMEOUT

    def files(self) -> str | None:
        """The kubeconfig files to read, or `None` for the pod's service account."""
        if named := self.kubeconfig or os.environ.get("KUBECONFIG"):
            return str(named)
        selects_entry = self.context or self.cluster or self.user
        if "KUBERNETES_SERVICE_HOST" in os.environ and not selects_entry:
            return None
        return str(Path.home() / ".kube/config")

    @property
    def is_set_up(self) -> bool:
        """Whether a cluster is named at all, rightly or not."""
        files = self.files()
        return bool(self.kubeconfig or self.context) or files is None or _any_exists(files)


@asynccontextmanager
async def connect_home(options: HomeOptions) -> AsyncIterator[Client]:
    async def authenticate() -> Access:
        return unused.pop() if unused else (await _load(options))[0]

    first, namespace = await _load(options)
    unused = [first]  # a credential plugin may take seconds, or ask for a login
    async with new_session(aiohttp.TCPConnector(limit=0)) as session:
        yield Client(Transport(session, authenticate, "home", options.timeout), namespace)


async def _load(options: HomeOptions) -> tuple[Access, str]:
    """The way in, and the namespace that the credentials are at home in."""
    files = options.files()
    try:
        return await (_load_files(files, options) if files else _load_pod(options))
    except yaml.YAMLError:
        cause = "it is not valid YAML"
    except (ConfigException, OSError) as error:
        cause = str(error)
    except (AttributeError, KeyError, TypeError, ValueError):
        cause = "it is not a well-formed kubeconfig"
    source = f"kubeconfig {files}" if files else "the pod's service account"
    raise Problem("InvalidKubeconfig", f"cannot use {source}: {cause}")


def _any_exists(files: str) -> bool:
    return any(Path(path).is_file() for path in files.split(os.pathsep))


async def _load_pod(options: HomeOptions) -> tuple[Access, str]:
    settings = Configuration()
    load_incluster_config(settings)
    return _access(settings, options, {}), _POD_NAMESPACE.read_text().strip()


async def _load_files(files: str, options: HomeOptions) -> tuple[Access, str]:
    if not _any_exists(files):
        raise ConfigException("no such file. Pass --kubeconfig, or try `kubetempo demo`")
    merged = KubeConfigMerger(files)
    # kubectl takes the first file's current context; the library would take the last one's.
    current = (file.get("current-context") for file in merged.config_files.values())
    name = options.context or next(filter(None, current), None)
    if not name:
        raise ConfigException("it has no current context. Pass --context")

    def entry(section: str, name: str) -> Object:
        entries = merged.config.value[f"{section}s"] if merged.config else []
        for candidate in entries:
            if candidate.value["name"] == name:
                return candidate.value[section] or {}
        raise ConfigException(f"it has no {section} named {name!r}")

    context = entry("context", name)
    context["cluster"] = options.cluster or context.get("cluster")
    context["user"] = options.user or context.get("user")
    entry("cluster", context["cluster"])
    user = entry("user", context["user"]) if context["user"] else {}
    loader = KubeConfigLoader(merged.config, active_context=name, config_base_path=None)
    settings = Configuration()
    await loader.load_and_set(settings)
    access = _access(settings, options, user)
    if expiry := getattr(loader, "exec_plugin_expiry", None):
        access = replace(access, expires=max(access.expires, expiry.timestamp() - _REREAD_SECONDS))
    return access, context.get("namespace") or "default"


def _access(settings: Configuration, options: HomeOptions, user: Object) -> Access:
    files = (settings.ssl_ca_cert, settings.cert_file, settings.key_file)
    authority, certificate, key = (Path(file).read_bytes() if file else b"" for file in files)
    headers = impersonation(
        options.as_user or user.get("as"), options.as_groups or user.get("as-groups") or ()
    )
    if token := settings.api_key.get("BearerToken"):
        headers += (("Authorization", token.strip()),)
    url = urlsplit(server := settings.host or "")
    ambient_proxy = None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)
    return Access(
        server=server,
        tls=tls_context(authority, certificate, key, settings.verify_ssl),
        headers=headers,
        server_name=settings.tls_server_name,
        proxy=settings.proxy or ambient_proxy,
        expires=time.time() + _REREAD_SECONDS,
    )
