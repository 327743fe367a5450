"""Where an S3 endpoint leads, and how a request to it is signed (AWS Signature Version 4)."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import quote, unquote, urlsplit

from kubetempo.problems import Blocked
from kubetempo.rules.inventory.templates import check_path

REGION = re.compile(r"[\w-]{1,40}", re.ASCII)
_BUCKET = re.compile(r"\w[\w.-]{0,254}", re.ASCII)
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", re.ASCII)
_AWS = re.compile(r"https://s3([.-](?P<region>[a-z]{2}(-[a-z]+)+-\d+))?\.amazonaws\.com")
_PUBLIC = {"s3": "s3.amazonaws.com", "gcs": "storage.googleapis.com"}
_OWN_SCHEMES = {"s3": ("s3",), "gcs": ("gs", "gcs", "s3")}


@dataclass(frozen=True)
class Bucket:
    origin: str
    name: str
    prefix: str
    """Empty, or ending in a slash."""
    region: str = "us-east-1"

    def in_region(self, region: str) -> "Bucket":
        """AWS has a host for each region. Any other server stays where it is."""
        if not _AWS.fullmatch(self.origin):
            return replace(self, region=region)
        domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
        return replace(self, region=region, origin=f"https://s3.{region}.{domain}")

    def path(self, key: str | None = None) -> str:
        return quote(f"/{self.name}" if key is None else f"/{self.name}/{self.prefix}{key}")


def parse_endpoint(type_: str, endpoint: str) -> Bucket:
    """The endpoint is never quoted: people put credentials into URLs."""
    scheme, _, rest = endpoint.strip().rpartition("://")
    scheme, host = scheme.lower(), _PUBLIC[type_]
    if scheme in ("http", "https"):
        host, _, path = rest.partition("/")
        host, rest = host.lower(), unquote(path)
    elif scheme in ("", *_OWN_SCHEMES[type_]):
        scheme = "https"
    else:
        rest = ""
    name, _, prefix = rest.strip("/").partition("/")
    if not (_is_host(host) and _BUCKET.fullmatch(name)) or {"?", "#"} & set(endpoint):
        raise Blocked(
            "InvalidSink",
            f"spec.endpoint must be {_OWN_SCHEMES[type_][0]}://BUCKET[/PREFIX] or "
            "https://HOST/BUCKET[/PREFIX], with no credentials and no query",
        )
    prefix = prefix and check_path("the prefix in spec.endpoint", prefix) + "/"
    origin = f"{scheme}://{host}".removesuffix(":443" if scheme == "https" else ":80")
    aws = _AWS.fullmatch(origin)
    return Bucket(origin, name, prefix, (aws and aws["region"]) or Bucket.region)


def _is_host(text: str) -> bool:
    try:
        return bool(_HOST.fullmatch(text)) and urlsplit(f"//{text}").port != 0
    except ValueError:
        return False


@dataclass(frozen=True, repr=False)
class AccessKey:
    id: str
    secret: str
    session_token: str = ""

    def sign(
        self, method: str, url: str, headers: Mapping[str, str], region: str, now: datetime
    ) -> dict[str, str]:
        """All the headers to send. Those given have lower-case names and the body's SHA-256.

        The URL must be percent-encoded, with its query in order.
        """
        parts, moment = urlsplit(url), f"{now:%Y%m%dT%H%M%SZ}"
        signed = {**headers, "host": parts.netloc, "x-amz-date": moment}
        if self.session_token:
            signed["x-amz-security-token"] = self.session_token
        names = ";".join(sorted(signed))
        lines = "".join(f"{name}:{value}\n" for name, value in sorted(signed.items()))
        request = [method, parts.path, parts.query, lines, names, signed["x-amz-content-sha256"]]
        scope = f"{moment[:8]}/{region}/s3/aws4_request"
        digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
        signature = f"AWS4{self.secret}".encode()
        for step in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{moment}\n{scope}\n{digest}"):
            signature = hmac.digest(signature, step.encode(), "sha256")
        return signed | {
            "authorization": f"AWS4-HMAC-SHA256 Credential={self.id}/{scope}, "
            f"SignedHeaders={names}, Signature={signature.hex()}"
        }
