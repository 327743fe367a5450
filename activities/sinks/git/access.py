"""How git reaches a remote: with the sink's credentials alone, at an address that was checked."""

import base64
import os
import re
import shlex

from activities.sinks.base import Settings, invalid
from activities.sinks.network import resolve, tls_for
from kubetempo.rules.inventory.remotes import Remote


class Access:
    def __init__(self, settings: Settings, remote: Remote, auth_type: str | None) -> None:
        self.files: dict[str, bytes] = {}
        """What the configuration expects in git's working folder."""
        self._settings, self._remote = settings, remote
        self._verify = not (settings.spec.tls and settings.spec.tls.insecure_skip_verify)
        self._config = {"protocol.allow": "never", f"protocol.{remote.scheme}.allow": "always"}
        self._ssh: dict[str, object] = {}
        if auth_type and (auth_type == "ssh") != (remote.scheme == "ssh"):
            raise invalid(f"git.auth.type {auth_type} does not suit an {remote.scheme} endpoint")
        if remote.scheme == "ssh":
            self._use_ssh()
        else:
            self._use_http()

    async def routes(self) -> list[dict[str, str]]:
        """Configurations of git, to be tried in turn."""
        host, port = self._remote.host, self._remote.port
        addresses = await resolve(host, port, self._settings.egress)
        if self._ssh:
            return [self._config | {"core.sshCommand": self._command(a)} for a in addresses]
        if host in addresses:
            return [self._config]
        pinned = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
        return [self._config | {"http.curloptResolve": f"{host}:{port}:{pinned}"}]

    def _use_http(self) -> None:
        credential = self._settings.credential
        self._config |= {
            "http.followRedirects": "false",
            "http.emptyAuth": "false",  # or it would offer the controller's Kerberos ticket
            "http.sslVerify": str(self._verify),
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "90",
        }
        if password := credential("token", "password"):
            user = credential("username") or ("x-access-token" if credential("token") else "git")
            basic = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._config["http.extraHeader"] = f"Authorization: Basic {basic}"
        elif self._settings.spec.credentials:
            raise invalid("the Secret needs the key token or password")
        if authority := self._settings.authority:
            tls_for(self._remote.host, authority)  # refuses what is not PEM
            self.files["authority"] = authority
            # A folder without certificates, in place of the system's
            self._config |= {"http.sslCAInfo": "authority", "http.sslCAPath": "refs"}

    def _use_ssh(self) -> None:
        credential, remote = self._settings.credential, self._remote
        key = credential("ssh-privatekey", "identity", "id_rsa")
        known_hosts = credential("known_hosts")
        user = credential("username") or remote.user or "git"
        if not key:
            raise invalid("SSH needs a Secret with the key ssh-privatekey, identity or id_rsa")
        if self._verify and not known_hosts:
            raise invalid("SSH needs the key known_hosts in the Secret. ssh-keyscan prints it")
        if not re.fullmatch(r"\w[\w.@+-]{0,254}", user, re.ASCII):
            raise invalid("the SSH user may hold only letters, digits and _ . @ + -")
        self.files = {"identity": _lines(key), "known_hosts": _lines(known_hosts)}
        self._config["ssh.variant"] = "ssh"
        self._ssh = {
            "User": user,
            "Port": remote.port,
            "HostKeyAlias": remote.host if remote.port == 22 else f"[{remote.host}]:{remote.port}",
            "StrictHostKeyChecking": "yes" if self._verify else "no",
            "UserKnownHostsFile": "known_hosts" if self._verify else os.devnull,
            "GlobalKnownHostsFile": os.devnull,
            "UpdateHostKeys": "no",
            "CheckHostIP": "no",
            "IdentityFile": "identity",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "PreferredAuthentications": "publickey",
            "BatchMode": "yes",
            "ConnectTimeout": 5,
            "ServerAliveInterval": 30,
            "LogLevel": "ERROR",
        }

    def _command(self, address: str) -> str:
        options = self._ssh | {"HostName": address}
        return shlex.join(["ssh", "-F", os.devnull, *(f"-o{k}={v}" for k, v in options.items())])


def _lines(text: str) -> bytes:
    """ssh refuses a key with CRLF, indentation or no final newline."""
    return "".join(f"{line.strip()}\n" for line in text.splitlines()).encode()
