"""One pass's view of a ShareKube: its status in the making, and the clusters that it reaches."""

import asyncio
from datetime import UTC, datetime

from activities.events import announce
from activities.record import Record
from activities.tally import Tally
from kubetempo.api.objects import Object, version_of
from kubetempo.api.sharekube import Location, Phase, ShareKube
from kubetempo.context import Context
from kubetempo.contract import Key, Outcome
from kubetempo.kube import previews
from kubetempo.kube.client import Client, Place
from kubetempo.rules.conditions import preview_conditions


class PreviewView:
    def __init__(self, context: Context, place: Place, found: Object) -> None:
        self.context = context
        self.tally = Tally()
        self.record = Record(ShareKube, place, found, lambda v: self.tally.saw("preview", v))
        self.status = self.preview.observed
        """The status as it will next be saved."""
        self._clients: dict[str, asyncio.Task[Client]] = {}

    @classmethod
    async def load(cls, context: Context, key: Key) -> "PreviewView | None":
        place = await context.home.place(ShareKube.KIND, key.namespace, key.name)
        found = await place.get()
        view = cls(context, place, found) if found else None
        if view and view.status.locations is None and view.preview.has_finalizer:
            await view._inherit()
        return view

    @property
    def preview(self) -> ShareKube:
        return self.record.current

    @property
    def locations(self) -> tuple[Location, ...]:
        return self.status.locations or ()

    @property
    def target_name(self) -> str:
        spec = self.preview.spec
        there = f" of cluster {spec.target_cluster.name}" if spec.target_cluster else ""
        return f"namespace {spec.target_namespace}{there}"

    def update(self, **fields: object) -> None:
        self.status = self.status.model_copy(update=fields)

    async def client(self, kubeconfig_secret: str | None) -> Client:
        if kubeconfig_secret is None:
            return self.context.home
        if kubeconfig_secret not in self._clients:
            self._clients[kubeconfig_secret] = asyncio.create_task(self._connect(kubeconfig_secret))
        return await self._clients[kubeconfig_secret]

    async def place(self, location: Location, name: str) -> Place:
        client = await self.client(location.kubeconfig_secret)
        return await client.place(location.type, location.namespace, name)

    async def save(self) -> None:
        if self.status != self.preview.observed:
            await self.record.write_status(self.status)

    async def report(self, outcome: Outcome, phase: Phase | None) -> None:
        before, metadata = self.status.conditions or (), self.preview.metadata
        conditions = preview_conditions(before, outcome, metadata.generation, datetime.now(UTC))
        self.update(conditions=conditions, observed_generation=metadata.generation)
        self.update(phase=phase or self.status.phase)
        await self.save()
        outcome.seen = self.tally.seen
        if {c.reason for c in conditions} != {c.reason for c in before}:
            await announce(self.context.home, metadata.namespace, self.preview.reference(), outcome)

    async def _inherit(self) -> None:
        """The original operator records no locations, and knows no other cluster."""
        shareable = await previews.Shareable.discover(self.context.home, self.context.config)
        kinds = dict.fromkeys(
            entry.partition("/")[0] for entry in self.status.copied_resources or ()
        )
        locations = (self.preview.location(r.kind) for kind in kinds for r in shareable.named(kind))
        self.update(
            locations=tuple(
                each.model_copy(update={"kubeconfig_secret": None}) for each in locations
            )
        )

    async def _connect(self, name: str) -> Client:
        secret = await previews.read_kubeconfig(self.context.home, self.preview, name)
        self.tally.saw(f"kubeconfig {name}", version_of(secret))
        return previews.connect(secret, self.context.remotes)
