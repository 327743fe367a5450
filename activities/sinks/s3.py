"""Inventories as objects in S3, or in anything with its interface, such as GCS.

Storage SDKs read the environment, ask metadata services and follow redirects. So the few requests
that a sink needs are signed here and sent with aiohttp, whose sockets can be checked.
"""

import asyncio
import hashlib
import re
import socket
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from activities.sinks import servers
from activities.sinks.base import Export, Settings, Sink, invalid, terminal, transient
from activities.sinks.servers import tls_of, unreachable
from kubetempo.config import Egress
from kubetempo.kube.transport import new_session
from kubetempo.problems import Problem
from kubetempo.rules.egress import check_address, check_host
from kubetempo.rules.inventory.buckets import REGION, AccessKey, Bucket, parse_endpoint
from kubetempo.rules.inventory.payload import envelope, envelope_size
from kubetempo.rules.inventory.templates import DocumentPath

_MAX_ANSWER_BYTES = 8192
_HEADER_TEXT = re.compile(r"[!-~]*")
_BAD_KEY = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")


class _Body(NamedTuple):
    pieces: Callable[[], Iterable[bytes]] = tuple
    size: int = 0
    sha256: str = hashlib.sha256().hexdigest()


class _Answer(NamedTuple):
    status: int
    text: str
    region: str
    """The bucket's, if the server says."""
    stored: bool


class S3Sink(Sink):
    def __init__(self, settings: Settings) -> None:
        spec = settings.spec
        self._settings = settings
        self._key = _access_key(settings)
        self._path = DocumentPath("spec.pathTemplate", spec.path_template, spec.cluster, ".json")
        self._bucket = parse_endpoint(spec.type, spec.endpoint)
        self._is_located = False
        if region := settings.credential("region", "AWS_REGION").lower():
            if not REGION.fullmatch(region):
                raise invalid("the Secret's key region must be a name such as eu-west-1")
            self._bucket = self._bucket.in_region(region)
        self._tls = lru_cache(partial(tls_of, settings))
        if spec.tls:
            self._tls(URL(self._bucket.origin).host)  # a bad certificate is found now

    async def probe(self) -> None:
        answer = await self._list()
        if answer.status != 200 or "<ListBucketResult" not in answer.text:
            raise self._refusal(answer, "list")

    async def export(self, export: Export) -> None:
        key = self._path.render(export.namespace, export.name, export.generation)
        body = await asyncio.to_thread(_body_of, export)
        if not self._is_located:
            await self._list()  # even a refusal names the region, and costs less than an upload
        answer = await self._ask("PUT", self._bucket.path(key), body)
        if answer.status != 200 or not answer.stored:
            raise self._refusal(answer, "write to")

    async def verify(self, export: Export) -> None:
        """An object is replaced whole, so its first bytes say which rows it has."""
        key = self._path.render(export.namespace, export.name, export.generation)
        answer = await self._ask("GET", self._bucket.path(key), _Body(), range="bytes=0-511")
        if _element("Code", answer.text) == "AccessDenied":  # a key may be for writing only
            return
        if answer.status not in (200, 206, 404, 416):  # the last is for an empty object
            raise self._refusal(answer, "read")
        head = next(envelope(export.rows, export.generation, export.at)).decode()
        if not answer.text.startswith(head.partition('"exportedAt"')[0]):
            await self.export(export)

    async def close(self) -> None:
        """Nothing is kept open."""

    async def _list(self) -> _Answer:
        """Unlike HeadBucket, which needs the same right, it says why it is refused."""
        query = f"max-keys=1&prefix={quote(self._bucket.prefix, safe='')}"
        answer = await self._ask("GET", f"{self._bucket.path()}?{query}", _Body())
        if _element("Code", answer.text) == "NoSuchBucket":  # some servers would create it
            raise self._refusal(answer, "list")
        self._is_located = True
        return answer

    async def _ask(self, method: str, target: str, body: _Body, **headers: str) -> _Answer:
        """No redirect is followed. All that a server may tell us is the bucket's region."""
        bucket = self._bucket
        answer = await self._send(bucket, method, target, body, headers)
        if answer.status >= 300 and answer.region not in ("", bucket.region):
            self._bucket = bucket = bucket.in_region(answer.region)
            return await self._send(bucket, method, target, body, headers)
        return answer

    async def _send(
        self, bucket: Bucket, method: str, target: str, body: _Body, headers: dict[str, str]
    ) -> _Answer:
        url = URL(bucket.origin + target, encoded=True)
        check_host(url.host or "", self._settings.egress)
        headers = headers | {"x-amz-content-sha256": body.sha256}
        if body.size:
            headers |= {"content-type": "application/json", "content-length": str(body.size)}
        headers = self._key.sign(
            method, bucket.origin + target, headers, bucket.region, datetime.now(UTC)
        )
        tls = await asyncio.to_thread(self._tls, url.host) if url.scheme == "https" else True
        patience = servers.ANSWER_SECONDS if body.size else servers.CONNECT_SECONDS
        try:
            async with (
                asyncio.timeout(patience) as deadline,
                _session(self._settings.egress) as session,
                session.request(
                    method,
                    url,
                    headers=headers,
                    data=_Upload(body, deadline) if body.size else None,
                    ssl=tls,
                    allow_redirects=False,
                ) as response,
            ):
                return await _read(response)
        except (aiohttp.ClientError, OSError) as error:
            if isinstance(error, aiohttp.ClientConnectorDNSError):
                raise transient(f"the name {url.host} does not resolve") from None
            cause = getattr(error, "certificate_error", None) or getattr(error, "os_error", error)
            raise unreachable(f"the object store {bucket.origin}", cause) from None

    def _refusal(self, answer: _Answer, doing: str) -> Problem:
        """Of the answer only the code is quoted: the rest repeats the request and its key."""
        store, bucket = f"the object store {self._bucket.origin}", self._bucket.name
        code = _element("Code", answer.text)
        status = f"{answer.status} {code}".strip()
        if code == "NoSuchBucket":
            return transient(f"{store} has no bucket {bucket}. Create it")
        if code in _BAD_KEY:
            return terminal(f"{store} refused the access key ({status})")
        if answer.status in (401, 403) and code != "RequestTimeTooSkewed":
            return terminal(f"{store} does not let the key {doing} bucket {bucket} ({status})")
        if 300 <= answer.status < 400:
            return transient(
                f"{store} redirects ({status}). Put the final address in spec.endpoint"
            )
        if answer.status == 200:
            return transient(f"{store} answers, but not as S3 does. Check spec.endpoint")
        return transient(f"cannot {doing} bucket {bucket}: {store} answered {status}")


class _Upload:
    """The body, piece by piece. The deadline moves on for as long as the server takes them."""

    def __init__(self, body: _Body, deadline: asyncio.Timeout) -> None:
        self._body = body
        self._deadline = deadline

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self._body.pieces():
            yield piece
            await asyncio.sleep(0)  # a fast server would never make us wait
            with suppress(RuntimeError):  # the answer has come early, or the time is up
                self._deadline.reschedule(
                    asyncio.get_running_loop().time() + servers.ANSWER_SECONDS
                )


@asynccontextmanager
async def _session(egress: Egress) -> AsyncIterator[aiohttp.ClientSession]:
    sockets: list[socket.socket] = []

    def checked_socket(address: aiohttp.AddrInfoType) -> socket.socket:
        check_address(str(address[4][0]), egress)
        sockets.append(socket.socket(*address[:3]))
        return sockets[-1]

    async with new_session(aiohttp.TCPConnector(socket_factory=checked_socket)) as session:
        try:
            yield session
        finally:
            for opened in sockets:  # closing would wait for a hung server to take what is unsent
                with suppress(OSError):
                    opened.shutdown(socket.SHUT_RDWR)


def _body_of(export: Export) -> _Body:
    pieces = partial(envelope, export.rows, export.generation, export.at)
    digest = hashlib.sha256()
    for piece in pieces():
        digest.update(piece)
    return _Body(
        pieces, envelope_size(export.rows, export.generation, export.at), digest.hexdigest()
    )


async def _read(response: aiohttp.ClientResponse) -> _Answer:
    start = b""
    while piece := await response.content.read(_MAX_ANSWER_BYTES - len(start)):
        start += piece
    text = start.decode(errors="replace")
    region = response.headers.get("x-amz-bucket-region") or _element("Region", text)
    region = region if REGION.fullmatch(region) else ""
    return _Answer(response.status, text, region, "ETag" in response.headers)


def _element(name: str, xml: str) -> str:
    found = re.search(rf"<{name}>([\w.-]{{1,60}})</{name}>", xml, re.ASCII)
    return found[1] if found else ""


def _access_key(settings: Settings) -> AccessKey:
    key = AccessKey(
        settings.credential("accessKeyID", "AWS_ACCESS_KEY_ID"),
        settings.credential("secretAccessKey", "AWS_SECRET_ACCESS_KEY"),
        settings.credential("sessionToken", "AWS_SESSION_TOKEN"),
    )
    if not (key.id and key.secret):
        raise invalid(
            "spec.secretRef must name a Secret with the keys accessKeyID and secretAccessKey. "
            "The controller never lends its own cloud identity"
        )
    if not _HEADER_TEXT.fullmatch(key.id + key.session_token):
        raise invalid("the access key id and the session token must be ASCII, with no space")
    return key
