"""Inventories as messages in a NATS JetStream stream. Each export has a connection of its own."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import NamedTuple, cast
from urllib.parse import unquote, urlsplit
from weakref import WeakValueDictionary

import orjson

from activities.sinks.base import Export, Settings, Sink, invalid, terminal, transient
from activities.sinks.events import Publications, publish
from activities.sinks.nats_connection import Connection
from activities.sinks.servers import HOST, Dialler, Server, listed, tls_of
from kubetempo.api.kollect.sinks import EventSinkSpec, Nats
from kubetempo.api.objects import Object
from kubetempo.rules.inventory.messages import MESSAGE_ID, Message

_SUBJECT = re.compile(r"(?!\$|_INBOX\.)[^\s.*>]+(\.[^\s.*>]+)*")
_STREAM = re.compile(r"[^\s*>/\\]+")
_MAX_NAME = 255
_OURS = "Inventories, exported by kubetempo"
"""The description of a stream that we made. No other stream is ever changed."""
_HEADER_OVERHEAD = 128
_NO_SUCH_STREAM = 10059

_turns: WeakValueDictionary[tuple[Server, str], asyncio.Lock] = WeakValueDictionary()


class _Url(NamedTuple):
    server: Server
    tls: bool
    login: dict[str, str]


class NatsSink(Sink):
    def __init__(self, settings: Settings) -> None:
        spec = cast(Nats, cast(EventSinkSpec, settings.spec).nats)
        self._subject = spec.subject.strip()
        if not _is_name(self._subject, _SUBJECT):
            raise invalid(
                "spec.nats.subject must be words joined by dots, with no space or wildcard, "
                "and must not start with $ or _INBOX"
            )
        self._stream = (spec.stream or "").strip().replace(".", "_") or "kollect_events"
        if not _is_name(self._stream, _STREAM):
            raise invalid("spec.nats.stream must be a name with no space, slash or wildcard")
        text = (spec.url or "").strip() or settings.spec.endpoint
        urls = [_parse_url(url) for url in listed(text)]
        self._servers = Dialler([url.server for url in urls], settings.egress)
        self._logins = {url.server: _login(settings) or url.login for url in urls}
        secure = settings.spec.tls or any(url.tls for url in urls)
        self._tls = lru_cache(partial(tls_of, settings)) if secure else None
        if self._tls:
            self._tls(urls[0].server.host)  # a bad certificate is found now
        self._may_provision = settings.spec.provisioning.mode == "ensure"
        self._publications = Publications(settings.spec.cluster, self._subject)

    async def probe(self) -> None:
        async with self._connected() as nats:
            await self._inspect(nats)

    async def export(self, export: Export) -> None:
        publication = await self._publications.of(export)
        async with self._connected() as nats:
            stream = await self._ensure_stream(nats)
            limit, setting = nats.max_payload, "max_payload of the NATS server"
            if 0 < stream.get("max_msg_size", 0) < limit:
                limit, setting = stream["max_msg_size"], f"max_msg_size of stream {self._stream}"
            await publish(publication, limit - _HEADER_OVERHEAD, setting, partial(self._send, nats))

    async def close(self) -> None:
        """Nothing is kept open."""

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        async with AsyncExitStack() as connections:
            yield await self._servers.dial(partial(self._connect, connections))

    async def _connect(self, stack: AsyncExitStack, server: Server, address: str) -> Connection:
        tls = await asyncio.to_thread(self._tls, server.host) if self._tls else None
        connection = Connection(server)
        stack.push_async_callback(connection.close)
        await connection.open(address, tls, self._logins[server])
        return connection

    async def _inspect(self, nats: Connection) -> tuple[str | None, Object]:
        """The change that the stream needs, if any, and its configuration after that."""
        info = await nats.ask(f"$JS.API.STREAM.INFO.{self._stream}", b"")
        stream: Object | None = self._checked(info, _NO_SUCH_STREAM).get("config")
        subjects = (stream or {}).get("subjects") or []
        if stream and any(_covers(pattern, self._subject) for pattern in subjects):
            return None, stream
        if not (stream or self._may_provision):
            raise transient(f"NATS has no stream {self._stream}, and provisioning.mode is existing")
        if stream and not (self._may_provision and stream.get("description") == _OURS):
            raise terminal(
                f"NATS stream {self._stream} lacks the subject {self._subject}, and is not for "
                "kubetempo to change. Add the subject, or name another stream in spec.nats.stream"
            )
        names = await nats.ask("$JS.API.STREAM.NAMES", orjson.dumps({"subject": self._subject}))
        for holder in set(self._checked(names).get("streams") or ()) - {self._stream}:
            raise terminal(
                f"the subject {self._subject} belongs to NATS stream {_plain(holder)}. "
                "Name that in spec.nats.stream, or choose another subject"
            )
        config = stream or {"name": self._stream, "description": _OURS}
        return "UPDATE" if stream else "CREATE", config | {"subjects": [*subjects, self._subject]}

    async def _ensure_stream(self, nats: Connection) -> Object:
        change, stream = await self._inspect(nats)
        if change:
            # An update replaces all subjects, so sinks that share a stream take turns.
            async with _turns.setdefault((nats.server, self._stream), asyncio.Lock()):
                change, stream = await self._inspect(nats)
                if change:
                    subject = f"$JS.API.STREAM.{change}.{self._stream}"
                    self._checked(await nats.ask(subject, orjson.dumps(stream)))
        return stream

    async def _send(self, nats: Connection, message: Message) -> None:
        headers = {
            name.replace(MESSAGE_ID, "Nats-Msg-Id"): value
            for name, value in message.headers.items()
        }
        answer = self._checked(await nats.ask(self._subject, message.body, headers))
        if answer.get("stream") != self._stream:
            raise transient(f"{self._subject} was answered, but not by NATS stream {self._stream}")

    def _checked(self, answer: Object, harmless: int | None = None) -> Object:
        if (error := answer.get("error")) and error.get("err_code", 0) != harmless:
            cause = _plain(error.get("description"))
            raise transient(f"NATS refused a request for stream {self._stream}: {cause}")
        return answer


def _covers(pattern: str, subject: str) -> bool:
    wanted, words = pattern.split("."), subject.split(".")
    if wanted[-1] == ">" and len(words) >= len(wanted):
        wanted, words = wanted[:-1], words[: len(wanted) - 1]
    return len(wanted) == len(words) and all(
        want in ("*", word) for want, word in zip(wanted, words, strict=True)
    )


def _is_name(text: str, shape: re.Pattern[str]) -> bool:
    return len(text) <= _MAX_NAME and text.isprintable() and bool(shape.fullmatch(text))


def _plain(text: object) -> str:
    """A server's words, made fit for a status."""
    return re.sub(r"[^ -~]", "?", str(text)[:200])


def _parse_url(text: str) -> _Url:
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"nats://{text}")
        plain = url.path in ("", "/") and not url.query and not url.fragment
        if (
            url.scheme in ("nats", "tls")
            and url.hostname
            and HOST.fullmatch(url.hostname)
            and plain
        ):
            user, password = unquote(url.username or ""), unquote(url.password or "")
            login = {"user": user, "password": password} if password else {"token": user}
            return _Url(
                Server(url.hostname, url.port or 4222), url.scheme == "tls", login if user else {}
            )
    raise invalid(
        "spec.nats.url, or else spec.endpoint, must be nats://HOST:PORT or tls://HOST:PORT"
    )


def _login(settings: Settings) -> dict[str, str]:
    if token := settings.credential("token"):
        return {"token": token}
    if username := settings.credential("username"):
        return {"user": username, "password": settings.credential("password")}
    if settings.secret:
        raise invalid("the Secret needs the key token, or username and password")
    return {}
