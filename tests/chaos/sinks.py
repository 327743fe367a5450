"""What the sinks hold, and every change that was made to them, from the servers' own records.

A row is known by its inventory's namespace and its object's uid. A deletion has the value `None`.
"""

import re
from contextlib import asynccontextmanager

import asyncpg

from tests.chaos.model import IN_GIT, STOCKS
from tests.support.git import Repository

TABLE = "items"
EXPORTER = "exporter"

_SCHEMA = f"""
    CREATE TABLE {TABLE} (
        inventory_namespace text, inventory_name text, target_name text, source_uid text,
        cluster text, resource_namespace text, payload jsonb, exported_at timestamptz,
        PRIMARY KEY (inventory_namespace, inventory_name, target_name, source_uid));
    CREATE TABLE journal (position bigserial, namespace text, uid text, value int);
    CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO journal (namespace, uid, value) VALUES (
            coalesce(NEW.inventory_namespace, OLD.inventory_namespace),
            coalesce(NEW.source_uid, OLD.source_uid),
            (NEW.payload->'attributes'->>'v')::int);
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER record AFTER INSERT OR UPDATE OR DELETE ON {TABLE}
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record();
    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_advisory_lock_shared(1), pg_advisory_unlock_shared(1);
        RETURN NULL;
    END $$;
    CREATE TRIGGER pause AFTER INSERT ON {TABLE} EXECUTE FUNCTION pause();
    CREATE ROLE {EXPORTER} LOGIN;
    GRANT ALL ON {TABLE}, journal, journal_position_seq TO {EXPORTER}"""


class PostgresJournal:
    name = "Postgres"
    namespaces = tuple(STOCKS)

    def __init__(self, dsn):
        self._dsn = dsn

    @asynccontextmanager
    async def connection(self):
        connection = await asyncpg.connect(self._dsn, ssl=False)
        try:
            yield connection
        finally:
            connection.terminate()

    async def create(self):
        async with self.connection() as connection:
            await connection.execute(_SCHEMA)

    async def set_password(self, password):
        async with self.connection() as connection:
            await connection.execute(
                f"ALTER ROLE {EXPORTER} PASSWORD '{password}';"
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                f"WHERE usename = '{EXPORTER}'"
            )

    @asynccontextmanager
    async def pausing_exports(self):
        """Holds them between a write and its commit. Gives a function that asks if one waits."""
        async with self.connection() as connection:
            await connection.execute("SELECT pg_advisory_lock(1)")
            yield lambda: connection.fetchval(
                "SELECT count(*) FROM pg_locks WHERE objid = 1 AND NOT granted"
            )

    async def rows(self):
        query = "SELECT inventory_namespace, source_uid, (payload->'attributes'->>'v')::int"
        return dict(await self._fetch(f"{query} FROM {TABLE}"))

    async def changes(self):
        """In the order of their commits."""
        return await self._fetch("SELECT namespace, uid, value FROM journal ORDER BY position")

    async def _fetch(self, query):
        async with self.connection() as connection:
            return [((ns, uid), value) for ns, uid, value in await connection.fetch(query)]


class GitJournal:
    name = "Git"
    namespaces = IN_GIT

    def __init__(self, path):
        self._repository = Repository(path)

    async def rows(self):
        return {row: v for row, v in dict(await self.changes()).items() if v is not None}

    async def changes(self):
        log = await self._repository.ask("log", "--all", "--reverse", "-p", "--no-renames")
        changes = []
        for diff in log.split("diff --git ")[1:]:
            if path := re.match(r"a/(stock-\d)/([-\w]+)\.yaml", diff):
                value = re.search(r'^\+v: "(\d+)"', diff, re.MULTILINE)
                changes.append((path.groups(), value and int(value[1])))
        return changes
