"""Ways to make each feature fail while it holds a secret. Each waits for the expected reason."""

import asyncio
from dataclasses import dataclass

import yaml
from aiohttp import web

from tests.leaks.markers import Markers
from tests.support.cluster import Namespace, b64
from tests.support.inventory import LISTED, Reconciled, collect, export, item, profile, target
from tests.support.previews import preview_maker
from tests.support.replication import KEYS, source_maker
from tests.support.syncs import end, sync_maker
from tests.support.waiting import eventually
from workers.local.processes import LOOPBACK, free_port

PATIENCE = 60  # they all run at once


async def parrot(request):
    """A server that repeats what it was sent. The path's first segment is its status."""
    said = f"{dict(request.headers)} {await request.text()}"
    said += request.headers.get("Authorization", "").partition(" ")[2]
    status = int(request.path.split("/")[1]) if request.path[1:4].isdecimal() else 403
    if request.path.startswith(f"/{status}/status"):
        return web.json_response({"kind": "Status", "message": said}, status=status)
    return web.Response(status=status, text=f"<Error><Message>{said}</Message></Error>")


async def echo(reader, writer):
    """Plays a NATS server for long enough to be given the credentials, and repeats them."""
    writer.write(b'INFO {"auth_required":true,"max_payload":1048576,"headers":true}\r\n')
    writer.write(b"-ERR '" + (await reader.read(4096)).replace(b"\r\n", b" ") + b"'\r\n")
    writer.close()


@dataclass
class Failures:
    ns: Namespace
    other: Namespace
    temporal: object
    markers: Markers
    parrot_url: str
    echo_port: int
    postgres: object
    git: object

    async def drive(self):
        await asyncio.gather(
            self.mappings(), self.kubeconfigs(), self.replicas(), self.rows(), self.sinks()
        )

    async def secret(self, name, metadata=None, **values):
        await self.ns.create("Secret", name, metadata, data=self.markers.data(name, **values))

    async def fails_to_sync(self, name, source, destination, reason, *mappings):
        made = await sync_maker(self.temporal)(self.ns, source, destination, *mappings, name=name)
        await made.reaches(reason, PATIENCE)
        return made

    async def mappings(self):
        """The API server quotes the values that it refuses."""
        await self.secret("plain", k=self.markers.new("a Secret's value") + " !")
        text = self.markers.new("a custom resource's value")
        await self.ns.create("Widget", "plain", spec={"text": f"{text} !", "list": [text, text]})
        await self.ns.create("Secret", "frozen", immutable=True, data={"k": b64("old")})
        secret, widget = end("plain", "Secret"), end("plain", "Widget")
        cases = [
            (secret, "Secret", "Rejected", ("data.k", "metadata.labels.k")),
            (secret, "Secret", "Rejected", ("data.k", "immutable")),
            (secret, "Secret", "Rejected", ("data", "data.k")),
            (secret, "Secret", "Rejected", ("data.k", "nonsense")),
            (secret, "Service", "Rejected", ("data.k", "spec.type")),
            (secret, "Secret", "InvalidMapping", ("data", None)),
            (widget, "Secret", "Rejected", ("spec.text", "data.k")),
            (widget, "Secret", "Rejected", ("spec.list", "metadata.finalizers")),
            (widget, "Secret", "Rejected", ("spec.list", "metadata.ownerReferences")),
            (widget, "Service", "Rejected", ("spec.text", "spec.clusterIP")),
            (widget, "Secret", "InvalidMapping", ("spec.list[*]", "data.k")),
            (secret, "Secret", "Synced", ("data.k", "data.k")),
        ]
        await asyncio.gather(
            self.fails_to_sync("frozen", secret, end("frozen", "Secret"), "Immutable"),
            *(
                self.fails_to_sync(f"map-{n}", source, end(f"to-{n}", kind), reason, mapping)
                for n, (source, kind, reason, mapping) in enumerate(cases)
            ),
        )

    async def kubeconfigs(self):
        token, local = self.markers.new("a kubeconfig's credential"), self.ns.cluster.local
        weak = self.markers.note("a token without rights", await self.other.account())

        def config(server=None, **user):
            document = local.kubeconfig_for(token, self.other.name)
            document["users"][0]["user"] = user or {"token": token}
            document["clusters"][0]["cluster"] |= {"server": server or local.server}
            return yaml.safe_dump(document)

        plugin = {"apiVersion": "v1", "command": "false", "args": [token]}
        cases = [
            ("InvalidKubeconfig", f"token: [{token}"),
            ("InvalidKubeconfig", f"token: !!int {token}"),
            ("InvalidKubeconfig", f"token: *{token}"),
            ("InvalidKubeconfig", b64(config())),
            ("InvalidKubeconfig", config(token=f"{token}\nX: y")),
            ("InvalidKubeconfig", config(exec=plugin)),
            ("InvalidKubeconfig", config(**{"client-key-data": b64(token)})),
            ("InvalidKubeconfig", config(f"https://me:{token}@{LOOPBACK}")),
            ("Unauthorized", config()),
            ("Forbidden", config(username="me", password=token)),
            ("Forbidden", config(token=weak)),
            ("ClusterUnreachable", config(f"https://{LOOPBACK}:{free_port()}")),
            ("ClusterUnreachable", config(f"http://{LOOPBACK}:{self.echo_port}")),
            ("ServerError", config(f"{self.parrot_url}/200")),
            ("ServerError", config(f"{self.parrot_url}/502")),
            ("Forbidden", config(f"{self.parrot_url}/403/status")),
        ]
        await self.secret("cargo", k=self.markers.new("a value bound for another cluster"))
        await asyncio.gather(*(self._dial(f"far-{n}", *case) for n, case in enumerate(cases)))

    async def _dial(self, name, reason, kubeconfig):
        await self.secret(name, value=kubeconfig)
        there = {"name": name, "kubeconfigSecret": name}
        preview = await preview_maker(self.temporal)(
            self.ns, "Secret/cargo", name=name, targetCluster=there
        )
        await self.fails_to_sync(name, end("cargo", "Secret"), end(name, "Secret", name), reason)
        await preview.reaches("Error", reason, PATIENCE)

    async def replicas(self):
        """A preview meets the same obstacles."""
        value = self.markers.new("a replicated value")
        data = self.markers.data("replicated", **{"tls.crt": f"{value}1", "tls.key": f"{value}2"})
        await self.other.create("Secret", "taken", data=self.markers.data("foreign", k=f"{value}3"))
        await self.other.cluster.at("").annotate(
            "Namespace", self.other.name, {"kubetempo.dev/allow-previews": self.ns.name}
        )

        async def replicate(name, reason, **more):
            made = await source_maker(self.temporal)(
                self.ns, self.other, kind="Secret", name=name, data=data, **more
            )
            if reason:
                await made.reports(reason)
            else:
                await self.other.has("Secret", name, PATIENCE)

        await asyncio.gather(
            replicate("taken", "TargetExists"),
            replicate("keyless", "InvalidAnnotation", annotations={KEYS: "a b"}),
            replicate("halved", None, annotations={KEYS: "tls.crt"}, type="kubernetes.io/tls"),
            replicate("whole", None),
        )
        await self.ns.create("Secret", "maimed", data=data, type="kubernetes.io/tls")
        preview = await preview_maker(self.temporal)(
            self.ns,
            *("Secret/taken", "Secret/whole", "Secret/maimed", "Secret/keyless"),
            target=self.other,
            transformationRules=[{"kind": "Secret", "removeFields": ["data['tls.key']"]}],
        )
        await preview.reaches("Partial", timeout=PATIENCE)

    async def rows(self):
        value = self.markers.new("a collected value")
        await self.secret("listed", {"labels": LISTED}, k=value, release=b64(value))
        opt_in = {"annotations": {"kollect.dev/allow-secret-extraction": "true"}}
        paths = ["cel:int(object.data.k)", "cel:object.data[object.data.k]", "helm:release.name"]
        for n, path in enumerate(paths):
            await profile(self.ns, f"rows-{n}", "Secret", opt_in, v=path)
        for each in [await target(self.ns, f"rows-{n}") for n in range(len(paths))]:
            await each.reaches("Degraded", "ExtractionFailed", PATIENCE)

    async def sinks(self):
        word, port = self.markers.new("a sink's credential"), self.postgres.port
        user = self.markers.new("a sink's user")
        right = self.markers.note("Postgres's password", self.postgres.password)
        await self.secret("token", token=word)
        await self.secret("login", username=user, password=word)
        await self.secret("keys", accessKeyID=user, secretAccessKey=word, sessionToken=f"{word}1")
        await self.secret("ssh", identity=word, known_hosts=f"{word}2")
        await self.secret("ca", **{"ca.crt": word})
        dsns = [
            f"postgres://postgres:{word}@{LOOPBACK}:{port}",
            f"postgres://postgres:{right}@{LOOPBACK}:{port}/absent",
            f"postgres://me:{word}@{LOOPBACK}:{free_port()}",
            f"postgres://me:{word}@{LOOPBACK}:{self.echo_port}",
            f"postgres://me:{word}/?@{LOOPBACK}:{port}?{word}=1",
            f"host={LOOPBACK} user=me password=a {word}",
        ]
        for n, dsn in enumerate(dsns):
            await self.secret(f"dsn-{n}", dsn=dsn)
        echoing, dead = f"{LOOPBACK}:{self.echo_port}", f"{LOOPBACK}:{free_port()}"
        families = {
            "Database": [
                {
                    "type": "postgres",
                    "postgres": {"databaseRef": {"name": f"dsn-{n}"}, "table": "t"},
                }
                for n in range(len(dsns))
            ],
            "Snapshot": [
                _sink("git", "token", endpoint=self.git.url),
                _sink("git", "token", endpoint=f"{self.parrot_url}/200/a.git"),
                _sink("git", "login", endpoint=f"{self.parrot_url}/500/a.git"),
                _sink("git", "ssh", endpoint=f"ssh://git@{dead}/a.git"),
                _sink("git", "token", endpoint=self.git.url, tls={"caSecretRef": {"name": "ca"}}),
                _sink("s3", "keys", endpoint=f"{self.parrot_url}/bucket"),
            ],
            "Event": [
                _sink("kafka", "login", kafka={"brokers": [echoing, dead], "topic": "t"}),
                _sink("nats", "token", nats={"url": f"nats://{echoing}", "subject": "s"}),
                _sink("nats", "login", nats={"url": f"nats://{echoing}", "subject": "s"}),
            ],
        }
        await collect(self.ns)
        await item(self.ns, "row", self.markers.new("an exported value"))
        await asyncio.gather(*(self._export(*family) for family in families.items()))

    async def _export(self, family, specs):
        prefix = family.lower()
        sinks = [
            Reconciled(self.ns, f"Kollect{family}Sink", f"{prefix}-{n}") for n in range(len(specs))
        ]
        for sink, spec in zip(sinks, specs, strict=True):
            await self.ns.create(sink.kind, sink.name, spec=spec | {"connectionTest": False})
            probe = {"sinkRef": {f"{prefix}SinkRef": sink.name}}
            await self.ns.create("KollectConnectionTest", sink.name, spec=probe)
        refs = {f"{prefix}SinkRefs": [sink.name for sink in sinks]}
        inventory = await export(self.ns, self.temporal, prefix, **refs)

        async def all_have_failed():
            refusals = (await inventory.workflow.status()).refusals
            assert len(refusals) == len(sinks), refusals
            for sink in sinks:
                probe = Reconciled(self.ns, "KollectConnectionTest", sink.name)
                assert (await probe.condition("ConnectionVerified")).get("status") == "False"
            return True

        await inventory.workflow.state("RUNNING", PATIENCE)
        await eventually(all_have_failed, PATIENCE)


def _sink(type_, secret, **spec):
    return {"type": type_, "secretRef": {"name": secret}, **spec}
