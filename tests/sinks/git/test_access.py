"""Credentials, trust, and where a sink may connect."""

import base64
import shutil
import socket
import ssl
import sys
from urllib.parse import urlsplit

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from activities.sinks.git import access
from kubetempo.config import Egress
from kubetempo.problems import Blocked, Problem
from tests.support.commands import run
from tests.support.git import Repository, export, new_key, rows, ssh_server
from workers.local.git import USER, local_git
from workers.local.processes import LOOPBACK

NAME = "git.invalid"
"""Resolves only where a test says so."""


@pytest.fixture
def resolved(monkeypatch):
    addresses = [LOOPBACK]

    async def resolve(host, *_):
        assert host == NAME
        return addresses

    monkeypatch.setattr(access, "resolve", resolve)
    return addresses


@pytest.fixture(scope="module")
async def sshd():
    async with ssh_server() as running:
        yield running


async def test_a_probe_changes_nothing(sink, server, repository, scratch):
    await sink(secret={"token": f"\ufeff{server.token}\r\n"}).probe()
    await sink(secret={"username": USER, "password": server.token}).probe()
    assert await repository.ask("for-each-ref") == ""
    assert not list(scratch.iterdir())


async def test_a_probe_needs_the_right_to_push(sink, repository):
    await repository.ask("config", "http.receivepack", "false")
    with pytest.raises(Blocked, match="no right to push"):
        await sink().probe()


@pytest.mark.parametrize("secret", [{}, {"token": "wrong"}, {"token": "a\r\nX-Header: b"}])
async def test_wrong_credentials_are_terminal(sink, secret):
    for attempt in (sink(secret=secret).probe(), sink(secret=secret).export(export(rows()))):
        with pytest.raises(Blocked, match=r"^the server refuses the credentials$"):
            await attempt


async def test_credentials_in_the_endpoint_are_dropped(sink, server):
    with pytest.raises(Blocked, match="refuses the credentials"):
        await sink(server.url.replace("//", f"//{USER}:{server.token}@"), {}).probe()


async def test_a_missing_repository_is_terminal(sink, server):
    with pytest.raises(Blocked, match="does not exist"):
        await sink(server.url.replace("inventory", "other")).export(export(rows()))


async def test_the_controllers_own_settings_are_not_lent(sink, server, tmp_path, monkeypatch):
    basic = base64.b64encode(f"{USER}:{server.token}".encode()).decode()
    (tmp_path / ".netrc").write_text(f"machine {LOOPBACK} login {USER} password {server.token}")
    (tmp_path / ".gitconfig").write_text(f"[http]\nextraHeader = Authorization: Basic {basic}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    async with RawTestServer(lambda _: answer(502)) as proxy:
        monkeypatch.setenv("http_proxy", str(proxy.make_url("")))
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(Blocked, match="refuses the credentials"):
            await sink(secret={}).probe()


async def answer(status, **headers):
    return web.Response(status=status, headers=headers)


async def test_a_redirect_is_not_followed(sink, server):
    async with RawTestServer(
        lambda request: answer(302, Location=f"{server.url}/info/refs?{request.query_string}")
    ) as redirecting:
        with pytest.raises(Blocked, match="redirects"):
            await sink(str(redirecting.make_url("/inventory.git"))).export(export(rows()))


@pytest.mark.parametrize(
    "egress", [Egress(allowLoopback=False), Egress(allowedHosts=("*.example.com",))]
)
async def test_the_address_is_checked(sink, egress):
    for attempt in (sink(egress=egress).probe(), sink(egress=egress).export(export(rows()))):
        with pytest.raises(Problem, match=r"egress\.allow"):
            await attempt


async def test_tls_checks_the_name_at_the_address_that_was_resolved(sink, tmp_path, resolved):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(NAME).configure_cert(context)
    async with local_git(tmp_path / "tls", tls=context) as server:
        remote = server.url.replace(LOOPBACK, NAME.upper()), {"token": server.token}
        await sink(*remote, authority=authority.cert_pem.bytes()).export(export(rows("cart")))
        assert await Repository(server.repository).commits() == 1
        await sink(*remote, tls={"insecureSkipVerify": True}).probe()
        for other in (b"", trustme.CA().cert_pem.bytes()):
            with pytest.raises(Blocked, match="certificate is not trusted"):
                await sink(*remote, authority=other).probe()
        authority.issue_cert("other.invalid").configure_cert(context)
        with pytest.raises(Blocked, match="certificate is not trusted"):
            await sink(*remote, authority=authority.cert_pem.bytes()).probe()


async def test_ssh_exports_to_the_address_that_was_resolved(sink, sshd, scratch, resolved):
    secret = {key: text.replace("\n", "\r\n").strip() for key, text in sshd.secret(NAME).items()}
    made = sink(sshd.url(NAME), secret, git={"auth": {"type": "ssh"}})
    await made.probe()
    await made.export(export(rows("cart")))
    await sink(sshd.url(NAME), secret).export(export(rows("web")))
    assert await sshd.repository.commits() == 2
    assert "name: web" in await sshd.repository.ask("show", "main:inventory/shop/all.yaml")
    if sys.platform == "linux":
        await run("grep", "-r", "PRIVATE KEY", scratch, status=1)


async def test_each_address_is_tried(sink, server, sshd, resolved):
    resolved.insert(0, "127.0.0.2")
    for url, secret in ((sshd.url(NAME), sshd.secret(NAME)), (server.url, None)):
        with socket.socket() as deaf:
            deaf.bind((resolved[0], urlsplit(url).port))
            await sink(url.replace(LOOPBACK, NAME), secret).probe()


async def test_ssh_enforces_known_hosts(sink, sshd, tmp_path):
    _, other = await new_key(tmp_path / "other")
    for line in (f"[{LOOPBACK}]:{sshd.port} {other}", f"elsewhere.invalid {sshd.host_key}"):
        with pytest.raises(Blocked, match="not in the Secret's known_hosts"):
            await sink(sshd.url(), sshd.secret() | {"known_hosts": line}).probe()
    unknown = sshd.secret() | {"known_hosts": ""}
    await sink(sshd.url(), unknown, tls={"insecureSkipVerify": True}).probe()


async def test_ssh_says_what_is_wrong_with_a_key(sink, sshd, tmp_path):
    causes = {
        (await new_key(tmp_path / "stranger"))[0]: "refuses the SSH key",
        (await new_key(tmp_path / "locked", "a passphrase"))[0]: "passphrase",
        "not a key": "not valid",
    }
    for key, cause in causes.items():
        with pytest.raises(Blocked, match=cause):
            await sink(sshd.url(), sshd.secret() | {"ssh-privatekey": key}).probe()


async def test_a_missing_program_is_named(sink, tmp_path, monkeypatch):
    (tmp_path / "rm").symlink_to(shutil.which("rm"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Blocked, match="lacks the program git"):
        await sink().probe()


SSH = {"endpoint": "ssh://git.invalid/a.git"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (SSH, "needs a Secret with the key ssh-privatekey"),
        (SSH | {"secret": {"identity": "k"}}, "needs the key known_hosts"),
        (SSH | {"secret": {"id_rsa": "k", "known_hosts": "h", "username": "-o x"}}, "SSH user"),
        (SSH | {"git": {"auth": {"type": "token"}}}, "does not suit"),
        ({"git": {"auth": {"type": "ssh"}}}, "does not suit"),
        ({"secret": {"tokn": "t"}, "secretRef": {"name": "s"}}, "needs the key token"),
        ({"authority": b"not PEM"}, "not valid PEM"),
        ({"git": {"author": {"name": "a\nparent b"}}}, "git.author"),
        ({"git": {"commitTrailers": ["{path}" * 20] * 100}}, "at most 8,192 characters"),
        ({"cluster": "c" * 254}, "spec.cluster"),
        ({"git": {"author": {"email": "a> 0 +0000"}}}, "git.author"),
    ],
)
def test_wrong_settings_are_refused_without_connecting(sink, settings, cause):
    with pytest.raises(Blocked, match=cause) as refusal:
        sink(**settings)
    assert refusal.value.reason == "InvalidSink"
