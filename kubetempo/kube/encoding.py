"""The wire formats: request bodies, and the lines of a watch."""

import re
from collections.abc import AsyncIterable, AsyncIterator

import orjson

from kubetempo.api.objects import Object
from kubetempo.problems import MAX_DEPTH, Problem, too_deep

MAX_OBJECT_BYTES = 32 * 1024 * 1024  # Go writes `<` as six bytes, so this is 3 MiB and headroom

# An apply is read as YAML, which refuses or silently rewrites these when they are written raw
# (U+007F to U+009F, U+2028, U+2029, U+FEFF, U+FFFE, U+FFFF), and refuses emoji when escaped.
_UNSAFE_IN_YAML = re.compile(
    rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbb\xbf|\xef\xbf[\xbe\xbf]"
)
_STRUCTURE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])', re.DOTALL)


def encode(obj: Object) -> bytes:
    """JSON that means the same when it is read as YAML."""
    body = orjson.dumps(obj)
    if body.isascii() and b"\x7f" not in body:
        return body
    return _UNSAFE_IN_YAML.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), body)


def decode(body: bytes | bytearray, of_many: bool = False) -> Object:
    """Parse a response. In one `of_many` objects, what is nested too deeply becomes null."""
    try:
        parsed = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg and of_many:
            return decode(_flattened(bytes(body)))
        if "depth" in error.msg:
            raise too_deep() from None
        parsed = None
    if not isinstance(parsed, dict):
        raise Problem("ServerError", "the server's answer is not that of a Kubernetes API server")
    return parsed


def _flattened(body: bytes) -> bytes:
    """An API server takes ten times the nesting that a parser does, even in `managedFields`."""
    kept, depth, start = [], 0, 0
    for token in _STRUCTURE.finditer(body):
        if token.lastgroup == "open" and (depth := depth + 1) == MAX_DEPTH:
            kept.append(body[start : token.start()] + b"null")
        elif token.lastgroup == "close" and (depth := depth - 1) == MAX_DEPTH - 1:
            start = token.end()
    return b"".join([*kept, body[start:]])


async def split_lines(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Whole lines from arbitrary chunks. aiohttp's own reader gives up on long ones."""
    partial = bytearray()
    async for chunk in chunks:
        *complete, rest = chunk.split(b"\n")
        for line in complete:
            if partial:
                line = bytes(partial + line)
                partial.clear()
            if line:
                yield line
        partial += rest
        if len(partial) > MAX_OBJECT_BYTES:
            raise Problem("ResponseTooLarge", "a watch event is larger than 32 MiB")
