"""One pass's view of a ShareKube: its status in the making, and the clusters that it reaches."""

import asyncio
from collections.abc import Iterable
from datetime import UTC, datetime

from activities import copies
from activities.copies import Written
from activities.events import announce
from activities.record import Record
from activities.tally import Tally
from kubetempo.api.objects import NAMESPACE, Kind, Object, version_of
from kubetempo.api.sharekube import Location, Phase, ShareKube
from kubetempo.context import Context
from kubetempo.contract import Outcome
from kubetempo.kube import previews
from kubetempo.kube.client import Client, Place
from kubetempo.rules.conditions import preview_conditions
from kubetempo.rules.preview import manager_of


class PreviewView:
    def __init__(self, context: Context, place: Place, found: Object, tally: Tally) -> None:
        self.context = context
        self.tally = tally
        self.record = Record(ShareKube, place, found, lambda v: tally.saw("preview", v))
        self.status = self.preview.observed
        """The status as it will next be saved."""
        self.has_created = False
        """Whether a create was sent, whatever came of it."""
        self._clients: dict[str, asyncio.Task[Client]] = {}

    @property
    def preview(self) -> ShareKube:
        return self.record.current

    @property
    def locations(self) -> tuple[Location, ...]:
        return self.status.locations or ()

    @property
    def deadline(self) -> datetime | None:
        ends = self.status.expiration_time
        return datetime.fromisoformat(ends) if ends else None

    @property
    def is_due(self) -> bool:
        return self.deadline is not None and self.deadline <= datetime.now(UTC)

    @property
    def target_name(self) -> str:
        spec = self.preview.spec
        there = f" of cluster {spec.target_cluster.name}" if spec.target_cluster else ""
        return f"namespace {spec.target_namespace}{there}"

    def location(self, kind: Kind) -> Location:
        """Where copies of a kind go now."""
        return Location.of(kind, self.preview.spec.target_namespace, self.preview.kubeconfig_secret)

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

    async def write(self, place: Place, content: Object, live: Object | None) -> Written:
        async def note() -> None:
            self.has_created = True

        manager = manager_of(self.preview)
        written = await copies.write(place, content, live, manager, ours=True, before_create=note)
        self.tally.wrote(written)
        return written

    def add_locations(self, locations: Iterable[Location]) -> None:
        self.update(locations=tuple(dict.fromkeys([*self.locations, *locations])))

    async def read_namespace(self, name: str) -> Object:
        """A namespace of the home cluster. One that does not exist has nothing but its name."""
        if found := await (await self.context.home.place(NAMESPACE, "", name)).get():
            self.tally.saw(f"namespace {name}", version_of(found))
        return found or {"metadata": {"name": name}}

    async def save(self) -> None:
        if self.status != self.preview.observed:
            await self.record.write_status(self.status)

    async def report(self, outcome: Outcome, phase: Phase | None) -> None:
        before, metadata = self.status.conditions or (), self.preview.metadata
        conditions = preview_conditions(before, outcome, metadata.generation, datetime.now(UTC))
        self.update(conditions=conditions, observed_generation=metadata.generation)
        self.update(phase=phase or self.status.phase)
        await self.save()
        if {c.reason for c in conditions} != {c.reason for c in before}:
            await announce(self.context.home, metadata.namespace, self.preview.reference(), outcome)

    async def _connect(self, name: str) -> Client:
        secret = await previews.read_kubeconfig(self.context.home, self.preview, name)
        self.tally.saw(f"kubeconfig {name}", version_of(secret))
        return previews.connect(secret, self.context.remotes)
