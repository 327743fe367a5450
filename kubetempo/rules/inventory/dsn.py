"""Reads a Postgres connection string that a tenant supplied.

No error quotes any of it: in a malformed one, any part may be a piece of the password.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

MAX_LENGTH = 8192
SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_SESSIONS = ("any", "primary", "standby", "prefer-standby", "read-write", "read-only")

_URL = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:@/?]*)(?::(?P<password>.*))?@)?"
    r"(?P<hosts>[^@/?]*)(?:/(?P<dbname>[^@?]*))?(?:\?(?P<query>.*))?",
    re.IGNORECASE | re.DOTALL,
)
_PAIR = re.compile(r"\s*+(\w++)\s*+=\s*+(?:'((?:[^'\\]|\\.)*+)'|((?:[^\s\\]|\\.)*+))", re.DOTALL)
_HOST_PORT = re.compile(r"(?:\[(?P<v6>[^\]]*)\]|(?P<host>[^:]*))(?::(?P<port>.*))?", re.DOTALL)
_HOST = re.compile(r"[\w:][\w.:-]{0,252}", re.ASCII)

_FOR_THE_SERVER = ("application_name", "options", "search_path", "statement_timeout", "timezone")
_FOR_US = ("host", "port", "user", "password", "dbname", "sslmode", "target_session_attrs")
_LOCAL = ("passfile", "service", "servicefile", "sslcert", "sslcrl", "sslkey", "sslrootcert")
# These tune other clients.
_WITHOUT_EFFECT = re.compile(
    r"connect_timeout|client_encoding|gssencmode|keepalives\w*|pool_\w+|pgbouncer|sslsni"
    r"|statement_cache_\w+|default_query_exec_mode|channel_binding"
)


@dataclass(frozen=True)
class Dsn:
    servers: tuple[tuple[str, int], ...]
    user: str
    password: str = field(repr=False)
    database: str
    ssl_mode: str
    session: str
    settings: dict[str, str]


def parse_dsn(text: str) -> Dsn:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters")
    url = _URL.fullmatch(text := text.strip())
    options = {key: value for key, value in (_of_url(url) if url else _of_pairs(text)) if value}
    if options.get("sslrootcert") == "system":
        del options["sslrootcert"]
        options["sslmode"] = "verify-full"
    _check_keys(options)
    if "user" not in options:
        raise ValueError("it names no user")
    mode = _choice(options, "sslmode", SSL_MODES, "prefer")
    if options.get("channel_binding") == "require":
        mode = "verify-full"  # asyncpg cannot bind, and this keeps out the same impostor
    return Dsn(
        _servers(options.get("host", ""), options.get("port", "")),
        options["user"],
        options.get("password", ""),
        options.get("dbname", options["user"]),
        mode,
        _choice(options, "target_session_attrs", _SESSIONS, "any"),
        {key: options[key] for key in _FOR_THE_SERVER if key in options},
    )


def _of_url(url: re.Match[str]) -> list[tuple[str, str]]:
    servers = [_HOST_PORT.fullmatch(server) for server in url["hosts"].split(",")]
    pairs = [
        ("host", ",".join(s["v6"] or s["host"] or "" for s in servers if s)),
        ("port", ",".join(s["port"] or "" for s in servers if s)),
        *((key, url[key] or "") for key in ("user", "password", "dbname")),
        *(pair.partition("=")[::2] for pair in (url["query"] or "").split("&")),
    ]
    return [(key.lower(), unquote(value)) for key, value in pairs]


def _of_pairs(text: str) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    position = 0
    while position < len(text) or not pairs:
        if not (match := _PAIR.match(text, position)):
            raise ValueError("expected postgres://USER:PASSWORD@HOST/DATABASE, or KEY=VALUE pairs")
        pairs.append((match[1].lower(), re.sub(r"\\(.)", r"\1", match[2] or match[3] or "")))
        position = match.end()
    return pairs


def _check_keys(options: dict[str, str]) -> None:
    for key, value in options.items():
        if key in _LOCAL:
            raise ValueError(f"{key} would read the controller's files. Give a CA under spec.tls")
        if key not in _FOR_US + _FOR_THE_SERVER and not _WITHOUT_EFFECT.fullmatch(key):
            known = ", ".join(_FOR_US + _FOR_THE_SERVER)
            raise ValueError(f"it has an option that is not one of {known}")
        if "\0" in value:
            raise ValueError(f"its {key} holds a NUL")


def _choice(options: dict[str, str], key: str, choices: tuple[str, ...], default: str) -> str:
    if (value := options.get(key, default).lower()) not in choices:
        raise ValueError(f"its {key} is not one of {', '.join(choices)}")
    return value


def _servers(hosts: str, ports: str) -> tuple[tuple[str, int], ...]:
    names, numbers = hosts.split(","), [port or "5432" for port in ports.split(",")]
    if len(names) > 10 or not all(map(_HOST.fullmatch, names)):
        raise ValueError("it must name 1 to 10 hosts on the network, and no local socket")
    numbers *= len(names) if len(numbers) == 1 else 1
    valid = (re.fullmatch("[0-9]{1,5}", number) and 0 < int(number) < 65536 for number in numbers)
    if len(numbers) != len(names) or not all(valid):
        raise ValueError("it needs one port from 1 to 65535, or one for each host")
    return tuple(zip(names, map(int, numbers), strict=True))
