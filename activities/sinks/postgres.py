"""Kollect's table in Postgres. A change writes only its own rows."""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import asyncpg

from activities.sinks.base import Export, Settings, Sink, invalid, terminal, transient
from activities.sinks.network import resolve, tls_for
from activities.sinks.postgres_pool import Connection, pool_of
from kubetempo.api.kollect.sinks import DatabaseSinkSpec
from kubetempo.problems import Problem
from kubetempo.rules.inventory.dsn import parse_dsn
from kubetempo.rules.inventory.payload import without_nul
from kubetempo.rules.inventory.rows import Row

_DSN_KEYS = ("dsn", "url", "connectionString", "DATABASE_URL")
_CONNECTIONS = 4
_CONNECT_SECONDS = 5
_COPY_FROM_ROWS = 500

# A process that freezes in mid-export must not keep its locks from its successor.
_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"
_CREATE = """
    CREATE TABLE IF NOT EXISTS {table} (
        inventory_namespace text NOT NULL,
        inventory_name text NOT NULL,
        target_name text NOT NULL,
        source_uid text NOT NULL,
        cluster text NOT NULL DEFAULT '',
        resource_namespace text NOT NULL DEFAULT '',
        payload jsonb NOT NULL,
        exported_at timestamptz NOT NULL,
        PRIMARY KEY (inventory_namespace, inventory_name, target_name, source_uid))"""
_STAGE = """
    CREATE TEMPORARY TABLE kubetempo (target text, uid text, namespace text, payload text)
    ON COMMIT DROP"""
_COLUMNS = (
    *("inventory_namespace", "inventory_name", "cluster", "exported_at"),
    *("target_name", "source_uid", "resource_namespace", "payload"),
)
# With nothing to conflict with, COPY can write to the table itself, unless policies guard it.
_IS_FIRST = """
    SELECT NOT EXISTS (SELECT FROM {table} WHERE inventory_namespace = $1 AND inventory_name = $2)
       AND NOT row_security_active($3::text)"""
_UPSERT = """
    INSERT INTO {table} AS held ({columns})
    SELECT $1::text, $2::text, $3::text, $4::timestamptz, target, uid, namespace, payload::jsonb
    FROM {source} AS given (target, uid, namespace, payload)
    ON CONFLICT (inventory_namespace, inventory_name, target_name, source_uid) DO UPDATE
    SET payload = excluded.payload, exported_at = excluded.exported_at,
        resource_namespace = excluded.resource_namespace
    WHERE held.cluster = excluded.cluster"""
_UNNEST = "unnest($5::text[], $6::text[], $7::text[], $8::text[])"
_HOLDS = """
    WITH held AS (SELECT target_name, source_uid, payload FROM {table}
                  WHERE inventory_namespace = $1 AND inventory_name = $2 AND cluster = $3)
    SELECT (SELECT count(*) FROM held) = $4
       AND NOT EXISTS (SELECT target, uid, payload::jsonb FROM {source} EXCEPT TABLE held)"""
_DELETE = """
    DELETE FROM {table} WHERE inventory_namespace = $1 AND inventory_name = $2 AND cluster = $3"""

# By the first characters of an SQLSTATE. Other errors pass on their own.
_FIXES = {
    "28": "Check the user and the password in the DSN, and the server's pg_hba.conf",
    "3D": "Check the database in the DSN",
    "3F": "Create the schema, or correct spec.postgres.schema",
    "42501": "The user needs SELECT, INSERT, UPDATE and DELETE on the table, TEMPORARY on the "
    "database, and CREATE on the schema until the table exists",
    "42": "The table must have the documented columns and primary key",
    "2": "The table or the database's encoding does not take these rows",
    "54": "A row is too large or too deeply nested for Postgres",
}
_PASSING = ("25", "42P01")  # a standby after a failover; a table that was dropped a moment ago


class PostgresSink(Sink):
    WRITES_FEW_ROWS_QUICKLY = True

    def __init__(self, settings: Settings) -> None:
        spec = settings.spec
        assert isinstance(spec, DatabaseSinkSpec)
        assert spec.postgres
        if not (text := settings.credential(*_DSN_KEYS)):
            raise invalid(f"its Secret has none of the keys {', '.join(_DSN_KEYS)}")
        try:
            self._dsn = parse_dsn(text)
        except ValueError as error:
            raise invalid(f"the DSN in its Secret cannot be used: {error}") from None
        if not spec.cluster.isprintable():
            raise invalid("spec.cluster has a character that cannot be printed")
        self._schema = spec.postgres.schema_.strip() or "public"
        self._name = spec.postgres.table.strip()
        self._table = f"{_quoted('schema', self._schema)}.{_quoted('table', self._name)}"
        self._delete = _DELETE.format(table=self._table)
        self._settings = settings
        self._tls = cache(self._new_tls)
        self._pool = pool_of(self._dsn.servers)
        self._login = (self._dsn, settings.authority, settings.egress)
        self._slots = asyncio.Semaphore(_CONNECTIONS)

    async def probe(self) -> None:
        # An open connection would say nothing about the password.
        async with self._connection(fresh=True) as connection:
            await connection.execute("SELECT 1")

    async def export(self, export: Export) -> None:
        owner = self._owner(export)
        async with self._connection() as connection:
            await connection.execute(_BEGIN)
            if export.previous is None:
                await self._ensure_table(connection)
                foreign = await self._replace(connection, export)
            else:
                removed, added = export.rows.since(export.previous)
                foreign = await self._upsert(connection, export, added, len(added))
                if gone := {*map(_identity, removed)} - {*map(_identity, added)}:
                    by_key = f"{self._delete} AND target_name = $4 AND source_uid = $5"
                    await connection.executemany(by_key, [(*owner, *key) for key in gone])
            await connection.execute("COMMIT")
        if foreign:
            raise terminal(
                f"{foreign} of its rows are in the table under another spec.cluster, and are left "
                "alone. If this cluster was renamed, delete the rows that have its old name"
            )

    async def verify(self, export: Export) -> None:
        async with self._connection() as connection:
            await connection.execute(_BEGIN)
            await self._ensure_table(connection)
            source = await _stage(connection, _records(export.rows, export.namespace))
            holds = _HOLDS.format(table=self._table, source=source)
            is_right = await connection.fetchval(holds, *self._owner(export), export.rows.count)
            await connection.execute("COMMIT")
        if not is_right:
            await self.export(export)

    async def close(self) -> None:
        self._pool.close(self._login)

    async def _ensure_table(self, connection: Connection) -> None:
        """Asks first, since CREATE needs its privilege even when the table exists."""
        if await connection.fetchval("SELECT to_regclass($1) IS NULL", self._table):
            await connection.execute("SELECT pg_advisory_xact_lock(hashtext($1))", self._table)
            await connection.execute(_CREATE.format(table=self._table))

    async def _replace(self, connection: Connection, export: Export) -> int:
        owner = self._owner(export)
        is_first = _IS_FIRST.format(table=self._table)
        if await connection.fetchval(is_first, *owner[:2], self._table):
            rows = ((*owner, export.at, *row) for row in _records(export.rows, export.namespace))
            # asyncpg quotes these itself.
            await connection.copy_records_to_table(
                self._name, schema_name=self._schema, columns=_COLUMNS, records=rows
            )
            return 0
        foreign = await self._upsert(connection, export, export.rows, export.rows.count)
        await connection.execute(f"{self._delete} AND exported_at <> $4", *owner, export.at)
        return foreign

    async def _upsert(
        self, connection: Connection, export: Export, rows: Iterable[Row], count: int
    ) -> int:
        """Returns how many rows another cluster holds."""
        if not count:
            return 0
        records = _records(rows, export.namespace)
        if count < _COPY_FROM_ROWS:
            source, columns = _UNNEST, [*zip(*records, strict=True)]
        else:
            source, columns = await _stage(connection, records), []
        upsert = _UPSERT.format(table=self._table, columns=", ".join(_COLUMNS), source=source)
        result = await connection.execute(upsert, *self._owner(export), export.at, *columns)
        return count - int(result.rpartition(" ")[2])

    def _owner(self, export: Export) -> tuple[str, str, str]:
        return export.namespace, export.name, self._settings.spec.cluster

    @asynccontextmanager
    async def _connection(self, *, fresh: bool = False) -> AsyncIterator[Connection]:
        try:
            async with self._slots, self._pool.connection(self._login, self._connect, fresh) as one:
                yield one
        except (
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            asyncpg.InternalClientError,
            OSError,
        ) as error:
            raise _explain(error) from None

    async def _connect(self) -> Connection:
        *others, last = self._dsn.servers
        for host, port in others:
            try:
                return await self._connect_to(host, port)
            except (
                OSError,
                Problem,
                asyncpg.InternalClientError,
                asyncpg.OperatorInterventionError,
            ):
                continue
        return await self._connect_to(*last)

    async def _connect_to(self, host: str, port: int) -> Connection:
        dsn = self._dsn
        try:
            addresses = await resolve(host, port, self._settings.egress)
        except Problem as problem:
            raise Problem(problem.reason, problem.message.replace(host, "in the DSN")) from None

        def connect(tls: ssl.SSLContext | bool) -> Any:
            # Everything is given, so that nothing comes from our environment or home folder.
            return asyncpg.connect(
                host=addresses,
                port=port,
                user=dsn.user,
                password=dsn.password,
                database=dsn.database,
                ssl=tls,
                direct_tls=False,
                target_session_attrs=dsn.session,  # type: ignore[call-overload]
                server_settings={"application_name": "kubetempo"} | dsn.settings,
                timeout=_CONNECT_SECONDS,
                statement_cache_size=0,  # for PgBouncer
            )

        try:
            connection: Connection = await connect(dsn.ssl_mode != "disable" and self._tls(host))
        except ConnectionError as error:
            if not _refuses_tls(error) or self._needs_tls:
                raise
            connection = await connect(False)
        return connection

    @property
    def _needs_tls(self) -> bool:
        return self._dsn.ssl_mode not in ("allow", "prefer") or bool(self._settings.authority)

    def _new_tls(self, host: str) -> ssl.SSLContext:
        mode, authority = self._dsn.ssl_mode, self._settings.authority
        context = tls_for(host, authority, verify=mode.startswith("verify") or bool(authority))
        context.check_hostname = mode == "verify-full" or (mode == "verify-ca" and not authority)
        return context


def _quoted(field: str, name: str) -> str:
    if not 0 < len(name.encode()) <= 63 or not name.isprintable():  # Postgres would cut it short
        raise invalid(f"spec.postgres.{field} must be 1 to 63 bytes of printable text")
    return '"' + name.replace('"', '""') + '"'


async def _stage(connection: Connection, records: Iterable[tuple[str, ...]]) -> str:
    """Returns the name of a table that has the records until the transaction ends."""
    await connection.execute(_STAGE)
    await connection.copy_records_to_table("kubetempo", schema_name="pg_temp", records=records)
    return "pg_temp.kubetempo"


def _identity(row: Row) -> tuple[str, str]:
    return row.target_name, row.uid


def _records(rows: Iterable[Row], namespace: str) -> Iterator[tuple[str, str, str, str]]:
    for row in rows:
        yield row.target_name, row.uid, row.namespace or namespace, without_nul(row.json).decode()


def _refuses_tls(error: Exception) -> bool:
    return "rejected SSL upgrade" in str(error)


def _explain(error: Exception) -> Problem:
    """In our own words: the server's quote rows and user names."""
    match error:
        case asyncpg.PostgresError():
            state = str(error.sqlstate)[:5]
            words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(error).__name__.removesuffix("Error"))
            cause = f"Postgres answers: {words.lower()} (SQLSTATE {state})"
            fix = next((fix for start, fix in _FIXES.items() if state.startswith(start)), None)
            lasting = fix and not state.startswith(_PASSING)
            return terminal(f"{cause}. {fix}") if lasting else transient(cause)
        case ssl.SSLCertVerificationError():
            return terminal("the certificate of Postgres is not trusted, or is for another name")
        case ConnectionError() if _refuses_tls(error):
            return terminal("Postgres offers no TLS, which the sink requires")
        case TimeoutError():
            return transient("Postgres did not answer in time")
        case OSError(errno=int(number)) if not isinstance(error, ssl.SSLError):
            return transient(f"Postgres is unreachable ({os.strerror(number).lower()})")
    return transient(
        "Postgres broke off the connection, or is not the server that the DSN asks for"
    )
