"""Reads a kubeconfig that a tenant supplied: inline credentials only.

A file path, a plugin or a proxy would let its author act as the controller, so each is refused.
"""

from contextlib import suppress
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

import yaml
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from kubetempo.config import Egress
from kubetempo.problems import Blocked, describe_invalid
from kubetempo.rules.documents import load_yaml
from kubetempo.rules.egress import check_host

MAX_BYTES = 256 * 1024
MAX_NODES = 5000
MAX_DEPTH = 32
MAX_ALIASES = 16

_REFUSED = {
    "certificate-authority": "use certificate-authority-data",
    "client-certificate": "use client-certificate-data",
    "client-key": "use client-key-data",
    "tokenFile": "use token",
    "auth-provider": "use a token or a client certificate",
    "proxy-url": "name a server that the controller can reach directly",
    "as-uid": "impersonate with as and as-groups only",
    "as-user-extra": "impersonate with as and as-groups only",
}

HeaderText = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f\x7f]*$")
]


class _Entry(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), coerce_numbers_to_str=True, frozen=True
    )


class Cluster(_Entry):
    server: HeaderText
    certificate_authority_data: Base64Bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: HeaderText | None = None


class Variable(_Entry):
    name: str
    value: str


class Plugin(_Entry):
    api_version: str = Field(alias="apiVersion")
    command: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()


class User(_Entry):
    token: HeaderText = ""
    username: HeaderText = ""
    password: HeaderText = ""
    client_certificate_data: Base64Bytes = b""
    client_key_data: Base64Bytes = b""
    as_user: HeaderText | None = Field(default=None, alias="as")
    as_groups: tuple[HeaderText, ...] = ()
    exec: Plugin | None = None


class Kubeconfig(NamedTuple):
    """The entries of the current context."""

    cluster: Cluster
    user: User
    namespace: str


def parse_kubeconfig(content: bytes, egress: Egress) -> Kubeconfig:
    try:
        if excess := _excess(content):
            raise ValueError(excess)
        kubeconfig = _current(load_yaml(content))
        _check_server(kubeconfig.cluster.server, egress)
        _check_plugin(kubeconfig.user.exec, egress)
    except ValidationError as error:
        raise Blocked("InvalidKubeconfig", describe_invalid(error)) from None
    except ValueError as error:
        raise Blocked("InvalidKubeconfig", str(error)) from None
    return kubeconfig


def _excess(content: bytes) -> str | None:
    """Which limit it is past. Reading stops there, and expands no alias."""
    if len(content) > MAX_BYTES:
        return "it is larger than 256 KiB"
    nodes = aliases = depth = 0
    with suppress(yaml.YAMLError, ValueError, OverflowError):  # `load_yaml` says what is wrong
        for event in yaml.parse(content, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                return f"it is nested too deeply: over {MAX_DEPTH} levels"
            if (aliases := aliases + isinstance(event, yaml.AliasEvent)) > MAX_ALIASES:
                return f"it has over {MAX_ALIASES} YAML aliases"
            if (nodes := nodes + isinstance(event, yaml.NodeEvent)) > MAX_NODES:
                return f"it has over {MAX_NODES} keys and values: use kubectl config view --minify"
    return None


def _current(document: Any) -> Kubeconfig:
    if not isinstance(document, dict):
        raise ValueError("it is not a kubeconfig (was it base64-encoded twice?)")
    context = _entry(document, "context", document.get("current-context"), "current-context")
    cluster = _entry(document, "cluster", context.get("cluster"), "the context's cluster")
    user = (
        _entry(document, "user", context["user"], "the context's user") if "user" in context else {}
    )
    for key, fix in _REFUSED.items():
        if key in cluster or key in user:
            raise ValueError(f"{key} is not allowed in a kubeconfig from a Secret: {fix}")
    if not isinstance(namespace := context.get("namespace", "default"), str | int):
        raise ValueError("the context's namespace is not a name")
    if isinstance(plugin := user.get("exec"), dict):
        user["exec"] = _filled(plugin)
    return Kubeconfig(Cluster.model_validate(cluster), User.model_validate(user), str(namespace))


def _entry(document: dict[str, Any], section: str, name: Any, called: str) -> dict[str, Any]:
    if not name or not isinstance(name, str | int):
        raise ValueError(f"{called} is not set")
    entries = document.get(f"{section}s")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and entry.get("name") == name:
            return _filled(entry[section]) if isinstance(entry.get(section), dict) else {}
    raise ValueError(f"{called} names no entry of {section}s")


def _filled(entry: dict[str, Any]) -> dict[str, Any]:
    """kubectl writes unset fields as null or as an empty string."""
    return {key: value for key, value in entry.items() if value not in (None, "")}


def _check_server(server: str, egress: Egress) -> None:
    try:
        url = urlsplit(server)
        plain = url.port != 0 and server.isascii() and not any(c in server for c in "@?#\\ ")
    except ValueError:
        plain = False
    if not plain or url.scheme not in ("https", "http") or not url.hostname:
        raise ValueError("server must be a URL such as https://host:6443, with no user or query")
    check_host(url.hostname, egress)


def _check_plugin(plugin: Plugin | None, egress: Egress) -> None:
    if plugin is None:
        return
    if plugin.command not in egress.exec_commands:
        raise ValueError(
            "exec is not allowed: use a token or a client certificate, or list the command "
            "under egress.execCommands in the controller's configuration"
        )
    if any(variable.name not in egress.exec_env for variable in plugin.env):
        raise ValueError(
            "exec sets a variable that is not under egress.execEnv "
            "in the controller's configuration"
        )
