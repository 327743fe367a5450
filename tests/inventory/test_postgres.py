"""The Postgres sink: its credentials, and what a tenant's input can and cannot reach."""

import asyncio
import shlex

import pytest

from activities.sinks import postgres_pool
from activities.sinks.base import Settings
from activities.sinks.postgres import PostgresSink
from kubetempo.api.kollect.sinks import DatabaseSinkSpec
from kubetempo.config import Egress
from kubetempo.problems import Blocked
from tests.support import brokers
from tests.support.cluster import b64, unique
from tests.support.inventory import Reconciled, collect, export, item
from tests.support.waiting import eventually
from workers.local.processes import LOOPBACK, free_port


@pytest.fixture
async def collected(ns):
    await collect(ns)
    await item(ns, "a", "1")


async def test_a_table_name_is_only_a_name(ns, temporal, table, sql, collected):
    victim = unique("victim").replace("-", "_")
    await sql.execute(f"CREATE TABLE {victim} (n int)")
    db = await table(ns, table=f'{{x}}" (n int); DROP TABLE {victim}; -- $1 é')
    await export(ns, temporal, databaseSinkRefs=["db"])
    await db.holds(a="1")
    await item(ns, "a", "'); --")
    await db.holds(a="'); --")
    assert await sql.fetchval(f"SELECT count(*) FROM {victim}") == 0

    await db.edit(postgres={"table": "x" * 64})
    assert "1 to 63 bytes" in await db.reaches("Degraded", "InvalidSink")


async def test_only_its_own_rows_are_touched(ns, temporal, table, sql, collected):
    db = await table(ns, cluster="west")
    inventory = await export(ns, temporal, databaseSinkRefs=["db"])
    await db.holds(a="1")
    insert = f"INSERT INTO {db.quoted} VALUES ($1, $2, 'things', 'u', $3, '', $4, now())"
    await sql.execute(insert, ns.name, "inventory", "east", '{"name": "x"}')
    await sql.execute(insert, ns.name, "other", "west", '{"name": "y"}')
    _, *theirs = await db.records()
    await inventory.workflow.resync()
    assert (await db.records())[1:] == theirs

    held = await db.records()
    await db.edit(cluster="renamed")
    assert "under another spec.cluster" in await inventory.reaches("Degraded", "ExportTerminal")
    assert await db.records() == held

    await db.edit(cluster="west")
    await inventory.reaches("Ready", "Exported")
    await inventory.delete()
    assert await db.records() == theirs


async def test_a_rotated_password_counts_at_once_and_shows_nowhere(
    controller, ns, temporal, table, postgres, sql, collected
):
    user, password = unique("user"), "mar/k@er:% '"
    await sql.execute(f"""CREATE ROLE "{user}" LOGIN PASSWORD $${password}$$""")
    dsn = f"host={LOOPBACK} port={postgres.port} dbname=postgres user={user} password="
    db = await table(ns, dsn=f"{dsn}marker-wrong")
    await db.reaches("Degraded", "ConnectionTestFailed")
    inventory = await export(ns, temporal, databaseSinkRefs=["db"])
    assert "invalid password" in await inventory.reaches("Degraded", "SinkUnreachable")

    quoted = password.replace("'", r"\'")
    await ns.patch("Secret", "db", data={"dsn": b64(f"\ufeff{dsn}'{quoted}'\r\n")})
    await db.reaches("ConnectionVerified", "ConnectionOK")
    assert "CREATE on the schema" in await inventory.reaches("Degraded", "ExportTerminal")

    await sql.execute(f'GRANT CREATE ON SCHEMA public TO "{user}"')
    await item(ns, "a", "2")
    await db.holds(a="2")
    await sql.execute(f'REVOKE CREATE ON SCHEMA public FROM "{user}"')
    assert (await inventory.workflow.resync()).reason == "Exported"

    history = await inventory.workflow.history_text()
    shown = history + controller.process.log.read_text() + str(await ns.events("db"))
    assert not [text for text in ("marker-wrong", "mar/k", user) if text in shown]


@pytest.mark.parametrize(
    ("dsn", "cause"),
    [
        ("postgres://u@/db?host=/var/run/postgresql", "no local socket"),
        ("postgres://u@localhost/db?passfile=/etc/passwd", "would read the controller's files"),
        ("mysql://u:marker@localhost", "expected postgres://"),
    ],
)
async def test_a_dsn_that_reaches_for_the_controller_is_refused(ns, table, dsn, cause):
    db = await table(ns, dsn=dsn, connectionTest=False)
    message = await db.reaches("ConnectionVerified", "InvalidSink")
    assert cause in message
    assert "marker" not in message


async def test_tls_checks_the_name_in_the_dsn(ns, table, postgres, postgres_authority):
    def dsn(host):
        return f"{postgres.dsn.replace(LOOPBACK, host)}?sslmode=verify-full"

    tls = {"caBundle": b64(postgres_authority.cert_pem.bytes())}
    await ns.create("Secret", "ca", data={"ca.crt": tls["caBundle"]})
    for name, settings in (("bundle", tls), ("secret", {"caSecretRef": {"name": "ca"}})):
        trusted = await table(ns, name, dsn=dsn("localhost"), tls=settings)
        await trusted.reaches("ConnectionVerified", "ConnectionOK")
    for name, host, settings in (("name", LOOPBACK, tls), ("issuer", "localhost", {})):
        refused = await table(ns, name, dsn=dsn(host), tls=settings)
        assert "not trusted" in await refused.reaches("Degraded", "ConnectionTestFailed")
        await refused.delete()


async def test_a_secret_of_another_namespace_needs_its_own_grant(
    home, ns, temporal, table, postgres, collected
):
    vault = await home.namespace(annotations={"kubetempo.dev/allow-read": ns.name})
    await vault.create("Secret", "dsn", data={"DATABASE_URL": b64(postgres.dsn)})
    db = await table(ns, database_ref={"name": "dsn", "namespace": vault.name})
    inventory = await export(ns, temporal, databaseSinkRefs=["db"])
    message = await db.reaches("ConnectionVerified", "SecretResolveFailed")

    await home.kubectl(*shlex.split(message.partition("To allow it: kubectl ")[2], comments=True))
    await db.holds(a="1")

    await vault.annotate("Secret", "dsn", {"kubetempo.dev/allow-read": None})
    await item(ns, "a", "2")
    assert (await inventory.workflow.resync()).state == "Blocked"
    await db.holds(a="1")


def sink_to(dsn, table):
    spec = {"type": "postgres", "postgres": {"databaseRef": {"name": "db"}, "table": table}}
    secret = {"dsn": dsn.encode()}
    return PostgresSink(Settings("db", DatabaseSinkSpec.model_validate(spec), Egress(), secret))


@pytest.mark.parametrize("logins", [1, 120])
async def test_more_sinks_than_the_server_has_connections(postgres, sql, logins):
    name = unique("crowd")
    dsns = [f"{postgres.dsn}?application_name={name}-{n % logins}" for n in range(120)]
    sinks = [sink_to(dsn, f"{name}-{n}") for n, dsn in enumerate(dsns)]
    try:
        await asyncio.gather(*(sink.export(brokers.export(brokers.rows(1))) for sink in sinks))
        made = "SELECT count(*) FROM pg_tables WHERE starts_with(tablename, $1)"
        assert await sql.fetchval(made, name) == 120
    finally:
        await asyncio.gather(*(sink.close() for sink in sinks))


async def test_a_wrong_password_gets_no_connection_of_another_sink(postgres):
    name, rows = unique("items"), brokers.export(brokers.rows(1))
    right = sink_to(postgres.dsn, name)
    await right.export(rows)
    with pytest.raises(Blocked, match="invalid password"):
        await sink_to(postgres.dsn.replace(postgres.password, "wrong"), name).export(rows)
    await right.close()


async def test_hung_exports_keep_no_other_from_the_server(postgres, sql):
    name, rows = unique("locked"), brokers.export(brokers.rows(1))
    fine, *hung = (sink_to(postgres.dsn, table) for table in [unique("items"), *[name] * 20])
    await hung[0].export(rows)
    async with sql.acquire() as connection, connection.transaction():
        await connection.execute(f'LOCK TABLE "{name}" IN EXCLUSIVE MODE')
        waiting = [asyncio.create_task(sink.export(rows)) for sink in hung]
        await asyncio.sleep(0)  # they are first in line
        await asyncio.wait_for(fine.export(rows), 30)
        assert not any(each.done() for each in waiting)
    await asyncio.gather(*waiting)
    await fine.close()


async def test_an_idle_connection_is_closed_and_the_next_export_opens_one(
    postgres, sql, monkeypatch
):
    name = unique("idle")
    sink = sink_to(f"{postgres.dsn}?application_name={name}", name)

    async def sessions():
        return await sql.fetch("SELECT pid FROM pg_stat_activity WHERE application_name = $1", name)

    async def has_none():
        return not await sessions()

    await sink.export(brokers.export(brokers.rows(1)))
    (first,) = await sessions()
    await sink.export(brokers.export(brokers.rows(2)))
    assert await sessions() == [first]
    monkeypatch.setattr(postgres_pool, "_IDLE_SECONDS", 0.05)
    for count in (3, 4):
        await sink.export(brokers.export(brokers.rows(count)))
        await eventually(has_none, timeout=10)
        assert await sql.fetchval(f'SELECT count(*) FROM "{name}"') == count


async def test_the_annotation_asks_for_one_check(ns, table):
    db = await table(ns, connectionTest=False, options={"statement_timeout": "1"})
    assert "options" in await db.reaches("FieldsIgnored", "Unsupported")
    assert not await db.condition("ConnectionVerified")

    await db.annotate({"kollect.dev/test-connection": "true"})
    await db.reaches("ConnectionVerified", "ConnectionOK")

    async def is_removed():
        return not (await db.get())["metadata"].get("annotations")

    await eventually(is_removed)


@pytest.mark.parametrize(
    ("kind", "spec", "named"),
    [
        (
            "KollectDatabaseSink",
            {"type": "bigquery", "bigquery": {"project": "p", "dataset": "d", "table": "t"}},
            "type bigquery",
        ),
        ("KollectSnapshotSink", {"type": "s3", "objectStore": {"format": "parquet"}}, "parquet"),
        (
            "KollectSnapshotSink",
            {"type": "gitlab", "gitlab": {"mergeRequest": {"mode": "merge_request"}}},
            "merge_request",
        ),
    ],
)
async def test_what_is_not_supported_says_so(ns, kind, spec, named):
    await ns.create(kind, "sink", spec=spec)
    assert named in await Reconciled(ns, kind, "sink").reaches("Degraded", "Unsupported")


async def test_a_connection_test_reports_once_and_goes(ns, table):
    async def run(name, sink, **spec):
        spec = {"sinkRef": {"databaseSinkRef": sink}} | spec
        await ns.create("KollectConnectionTest", name, spec=spec)
        return Reconciled(ns, "KollectConnectionTest", name)

    db = await table(ns)
    dead = await table(
        ns, "dead", dsn=f"postgres://u@{LOOPBACK}:{free_port()}", connectionTest=False
    )
    passed = await run("passed", "db")
    await passed.reaches("Ready", "ProbeSucceeded")
    assert (await passed.status())["completed"]
    (owner,) = (await passed.get())["metadata"]["ownerReferences"]
    assert owner["uid"] == (await db.get())["metadata"]["uid"]

    failed = await run("failed", dead.name, ownerSink=False)
    assert "connection refused" in await failed.reaches("Ready", "ConnectionTestFailed")
    assert "ownerReferences" not in (await failed.get())["metadata"]
    brief = await run("brief", "missing", ttlSecondsAfterFinished=2)
    await brief.reaches("ConnectionVerified", "SinkNotFound")
    await ns.lacks("KollectConnectionTest", "brief")
