"""What the cluster and the sinks should hold, from the manual alone. It imports no product code."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Address(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self):
        return f"{self.kind} {self.namespace}/{self.name}"


class Owned(NamedTuple):
    """An object as its user last wrote it."""

    value: int
    uid: str
    version: str


class Sync(NamedTuple):
    source: Address
    target: Address


KINDS = ("ConfigMap", "Secret", "Widget")
HOME, FAR = "home", "far"
TEAMS = [f"team-{n}" for n in range(4)]
CROWD = [f"crowd-{n}" for n in range(34)]  # too many for a local activity
BY_LABEL, TO_CROWD = "by label", "to the crowd"
ANYTHING = "anything"

SHARED = [Address(KINDS[n % 3], HOME, f"shared-{n}") for n in range(9)]
SYNCS = {
    f"sync-{n}": Sync(
        Address(KINDS[n % 3], HOME, f"from-{n}"),
        Address(KINDS[n % 3], FAR if n % 2 else HOME, f"to-{n}"),
    )
    for n in range(8)
}
ADOPTED = [SYNCS["sync-6"].target, SYNCS["sync-7"].target]
"""They exist before their syncs, and so outlive them."""
PREVIEWS = [f"preview-{n}" for n in range(5)]
"""Each is the name of a ShareKube and of its target namespace."""
PREVIEWED = [Address(kind, HOME, f"app-{kind.lower()}") for kind in KINDS]
STOCKS = {"stock-0": "ConfigMap", "stock-1": "ConfigMap", "stock-2": "Widget"}
"""The namespaces that have an inventory, and what it collects."""
QUIET = "stock-0"
"""Only faults change its objects, so no later export mends what they have broken."""
IN_GIT = ("stock-0", "stock-2")
NAMESPACES = [HOME, FAR, *TEAMS, *CROWD, *PREVIEWS, *STOCKS]


@dataclass
class Model:
    owned: dict[Address, Owned] = field(default_factory=dict)
    shares: dict[Address, list[str] | str] = field(default_factory=dict)
    labelled: set[str] = field(default_factory=set)
    syncs: set[str] = field(default_factory=set)
    previews: dict[str, bool] = field(default_factory=dict)
    """Whether each outlasts the run. The others have seconds to live."""
    inventories: set[str] = field(default_factory=set)

    # Since the last check. However far the controller lags, it has no cause to touch the rest.
    changed: set = field(default_factory=set)
    withdrawn: set = field(default_factory=set)
    """The copies and rows that were unwanted for at least a moment."""
    replaced: set = field(default_factory=set)
    """The copies that the user deleted."""
    _noted: dict = field(default_factory=dict)

    def copies(self):
        """The value of each copy. A user's own object keeps its place."""
        pairs = [SYNCS[name] for name in self.syncs]
        for source, wanted in self.shares.items():
            namespaces = {BY_LABEL: self.labelled, TO_CROWD: CROWD}.get(str(wanted), wanted)
            pairs += [(source, source._replace(namespace=each)) for each in namespaces]
        for name in filter(self.previews.get, self.previews):
            pairs += [(source, source._replace(namespace=name)) for source in PREVIEWED]
        return dict.fromkeys(ADOPTED, ANYTHING) | {
            copy: self.owned[source].value
            for source, copy in pairs
            if source in self.owned and copy not in self.owned
        }

    def rows(self):
        """The value of each row, by its inventory's namespace and its object's uid."""
        return {
            (at.namespace, owned.uid): owned.value
            for at, owned in self.owned.items()
            if at.namespace in self.inventories and at.name.startswith("item-")
        }

    def note(self):
        """Call this after every change."""
        before, now = self._noted, self.copies() | self.rows()
        self.changed |= {key for key, _ in before.items() ^ now.items()}
        self.withdrawn |= before.keys() - now.keys()
        self._noted = now

    def checked(self):
        """What is still unwanted stays so: a slow write may yet land, and then has to be undone."""
        self.withdrawn -= self._noted.keys() | self.owned.keys()
        self.changed, self.replaced = set(self.withdrawn), set()
