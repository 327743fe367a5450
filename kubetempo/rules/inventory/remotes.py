"""Where a Git sink's endpoint leads, and what git's complaints about it mean."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from kubetempo.problems import Blocked, Problem

_PORTS = {"https": 443, "http": 80, "ssh": 22}
# A last label that is a number would be read as an address, by each program in its own way.
_HOST = re.compile(r"([a-z0-9_][a-z0-9_-]{0,62}\.){0,126}(?!0x)[a-z][a-z0-9_-]{0,62}\.?")
_PATH = re.compile(r"/(?!-)([\w.~+@:,=/-]|%20){1,1024}", re.ASCII)
_BAD_BRANCH = re.compile(r"[ ~^:?*\[\\]|\.\.|@\{|//|^[-/]|[./]$|(^|/)\.|\.lock(/|$)|^(@|HEAD)$")


@dataclass(frozen=True)
class Remote:
    scheme: str
    host: str
    port: int
    path: str
    branch: str
    user: str

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}{self.path}"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"


def parse_remote(endpoint: str, branch: str | None) -> Remote:
    """No error quotes the endpoint, in which people put tokens."""
    try:
        url = urlsplit(endpoint.strip())
        host, port = url.hostname or "", url.port or _PORTS.get(url.scheme, 0)
        if not _HOST.fullmatch(host):
            host = str(ip_address(host.replace("%", "?")))  # a zone is refused
    except ValueError:
        url = None
    if not url or url.scheme not in _PORTS or url.query or not _PATH.fullmatch(url.path):
        raise Blocked(
            "InvalidSink",
            "endpoint must be like https://HOST/PATH, http://HOST/PATH or ssh://git@HOST/PATH, "
            "in plain ASCII, with an optional port and no query",
        )
    if url.fragment and not url.fragment.startswith("branch="):
        raise Blocked("InvalidSink", "endpoint: only branch=NAME may follow #")
    branch = (branch or "").strip() or unquote(url.fragment.removeprefix("branch=")) or "main"
    if _BAD_BRANCH.search(branch) or not branch.isprintable() or len(branch.encode()) > 250:
        raise Blocked("InvalidSink", f"{branch[:100]!r} is not a valid name for a branch")
    return Remote(url.scheme, host, port, url.path, branch, url.username or "")


# The first that matches is the cause.
_TERMINAL = {
    r"host key verification failed": "the server's key is not in the Secret's known_hosts",
    r"load key": "the SSH key is not valid",
    r"permission denied \(": "the server refuses the SSH key or user, or the key has a passphrase",
    r"authentication failed|could not read (username|password)|error: 401": (
        "the server refuses the credentials"
    ),
    r"protected branch|gh006|gh013": "the branch is protected",
    r"hook declined": "a hook of the server declined the push",
    r"error: 403|not allowed to|permission to .* denied|read.only": (
        "the credentials give no right to push to the repository"
    ),
    r"error: 30\d": "the server redirects, which is not followed. Give the final URL, with .git",
    r"repository .*not found|not appear to be a git repo|error: 404|could not be found": (
        "the repository does not exist, or the credentials may not see it"
    ),
    r"certificate": "the server's certificate is not trusted for this host. See spec.tls",
    r"http 413|exceeds maximum allowed size": "the server refuses a push of this size",
    r"out of memory|file too large": "the repository is too large",
    r"mismatched algorithms|hash algorithm": "only SHA-1 repositories are supported",
    r"dumb http|is this a git repository": "the endpoint is not a Git server",
    r"exists; cannot create|refname conflict": "the name of another branch is in the way",
    r"ssh: (command )?not found": "the controller lacks the program ssh",
}
_TRANSIENT = {
    r"failed to connect|couldn.t connect|connect to host": "the server cannot be reached",
    r"timed out|too slow": "the server does not answer in time",
    r"(error:|http) (5\d\d|429)": "the server is failing or overloaded",
    r"no space left": "a disk is full",
    r"stale info|cannot lock ref|failed to update ref": "the branch is busy",
    r"remote rejected": "the server rejected the push",
    r"hung up|connection (reset|closed)|early eof|empty reply": "the connection broke",
}


def failure(command: str, output: str) -> Problem:
    """A cause in our own words. The server's could hold anything, a credential included."""
    text = re.sub(r"'\S*'|://\S*|-> \S+", "name", output.lower())  # names can look like causes
    for pattern, cause in _TERMINAL.items():
        if re.search(pattern, text):
            return Blocked("ExportTerminal", cause)
    causes = (cause for pattern, cause in _TRANSIENT.items() if re.search(pattern, text))
    return Problem("Progressing", next(causes, f"git {command} failed"))
