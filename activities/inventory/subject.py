"""The object that a pass works for, and the one way in which its status is written."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from activities.copies import is_conflict
from activities.events import announce
from activities.record import Record
from kubetempo.api.base import CustomResource
from kubetempo.api.kollect.common import Status
from kubetempo.api.objects import Object
from kubetempo.contract import Hint, Key, Outcome, State, hint
from kubetempo.kube.client import Client, Place
from kubetempo.problems import Problem
from kubetempo.rules.conditions import Verdict, restate

R = TypeVar("R", bound=CustomResource)

_NEWSWORTHY = ("Ready", "Degraded", "ConnectionVerified")


class Subject(Generic[R]):
    def __init__(self, model: type[R], place: Place, found: Object) -> None:
        self.place = place
        self.seen: list[Hint] = []
        self._model = model
        self._take(found)

    @classmethod
    async def load(cls, home: Client, model: type[R], key: Key) -> "Subject[R] | None":
        place = await home.place(model.KIND, key.namespace, key.name)
        found = await place.get()
        return cls(model, place, found) if found else None

    @property
    def current(self) -> R:
        return self.record.current

    async def belong_to(self, owner: CustomResource) -> None:
        metadata = {"name": self.place.name, "ownerReferences": [owner.reference()]}
        metadata["uid"] = self.current.metadata.uid  # so that a deleted object is not made again
        body = {"apiVersion": self.current.KIND.api_version, "kind": self.current.KIND.kind}
        self._take(await self.place.apply(body | {"metadata": metadata}, "kubetempo"))

    async def report(
        self,
        outcome: Outcome,
        before: Status,
        verdicts: Mapping[str, Verdict | None],
        **fields: Any,
    ) -> Outcome:
        """Write the status if it has changed, and record an Event if a reason has."""
        generation = self.current.metadata.generation
        conditions = restate(before.conditions, verdicts, generation, datetime.now(UTC))
        fields |= {"conditions": conditions or None, "observed_generation": generation}
        if (status := before.model_copy(update=fields)) != before:
            try:
                await self.record.write_status(status)
            except Problem as problem:
                if not is_conflict(problem):
                    raise
                return outcome  # the edit that got in first brings another pass
        if _reasons(status) != _reasons(before) and outcome.state is not State.WAITING:
            namespace = self.place.namespace
            await announce(self.place.client, namespace, self.current.reference(), outcome)
        outcome.seen = self.seen
        return outcome

    def _take(self, obj: Object) -> None:
        self.record = Record(
            self._model, self.place, obj, lambda version: self.seen.append(hint("object", version))
        )


def gone(model: type[CustomResource]) -> Outcome:
    return Outcome(State.GONE, "Deleted", f"the {model.KIND.kind} no longer exists", sinks={})


def waiting(what: str) -> Outcome:
    return Outcome(State.WAITING, "Listing", f"waiting for the list of {what}")


def _reasons(status: Status) -> set[tuple[str, str]]:
    return {(c.type, c.reason) for c in status.conditions or () if c.type in _NEWSWORTHY}
