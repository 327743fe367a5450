"""What a plan consists of."""

from dataclasses import dataclass, field
from typing import Any, Literal

from kubetempo.contract import Key, Outcome, Refusal

HIDDEN = "(hidden)"


@dataclass(frozen=True)
class Field:
    """`None` stands for a field that is absent."""

    path: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "replace", "delete", "export", "clear"]
    kind: str
    namespace: str
    name: str
    fields: list[Field] = field(default_factory=list)
    cluster: str = ""
    """The API server, if it is not the controller's own."""
    note: str = ""
    checked: bool = True
    """If not, the API server may yet refuse it."""


@dataclass
class Step:
    """What the pass of one workflow would do."""

    key: Key
    outcome: Outcome
    refusals: dict[str, Refusal]
    """All of them, where an outcome has only the first."""
    changes: list[Change] = field(default_factory=list)
    rows: list[str] | None = None
    """The objects that a target would collect."""
    left_out: dict[str, Refusal] = field(default_factory=dict)
    """The namespaces that it matches but may not read, which is no failure."""

    @classmethod
    def of(cls, key: Key, outcome: Outcome, refusals: dict[str, Refusal] | None = None) -> "Step":
        refusals = dict(sorted((refusals or outcome.refusals).items()))
        if outcome.failed and not refusals:
            refusals[""] = Refusal(outcome.reason, outcome.message)
        return cls(key, outcome, refusals)


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    grants: list[str] = field(default_factory=list)
    """Lines for a shell."""
    notes: list[str] = field(default_factory=list)

    def causes(self) -> list[Refusal]:
        return [why for s in self.steps for why in (*s.refusals.values(), *s.left_out.values())]
