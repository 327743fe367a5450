"""The rows that an inventory exports. All inventories of a namespace share one table."""

from collections.abc import Sequence

from kubetempo.collecting.collection import Address, Collection
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.inventory.rows import Row, Snapshot

_MAX_DIRTY = 10_000


class Table:
    def __init__(self) -> None:
        self.rows = Snapshot()
        """As last published. It is never a part of what it should be."""
        self.revision = 0
        self.is_published = False
        self.awaited = False
        """A pass has found it incomplete, and needs a signal when that ends."""
        self.definition: object = None
        """The version of the inventory that the next four were worked out from."""
        self.namespaces: frozenset[str] = frozenset()
        self.candidates: Sequence[Collection] = ()
        self.one_row_per_object = False
        self.fault: Problem | None = None
        self._built_from: object = None
        self._held: dict[Address, tuple[Row, ...]] = {}
        self._dirty: set[Address] = set()

    @property
    def members(self) -> list[Collection]:
        return [each for each in self.candidates if each.concerns(self.namespaces)]

    @property
    def problem(self) -> Problem | None:
        """Why it may lack rows for more than a moment."""
        for member in self.members:
            problem = member.problem or member.overspent(self.namespaces)
            # A target that is wrong and has never had rows takes none away.
            if problem and (member.had_rows or not isinstance(problem, Blocked)):
                return Blocked(
                    "TargetDegraded",
                    f"nothing is exported while {member.recipe.target} cannot be read: "
                    f"{problem.message}. To export without it, suspend or delete it",
                )
        return self.fault

    @property
    def is_complete(self) -> bool:
        return not self.problem and all(m.problem or m.is_complete for m in self.members)

    def touch(self, address: Address) -> None:
        self._dirty.add(address)
        if len(self._dirty) > len(self._held) + _MAX_DIRTY:  # it is held, and objects come and go
            self._dirty, self._built_from = set(), None

    def publish(self, *, single_rows: bool = True) -> bool:
        """Bring `rows` up to date, unless that would give an incomplete set. Returns which.

        Without `single_rows`, those that a burst has changed wait for its end.
        """
        if not self.is_complete:
            return False
        sources = [member for member in self.members if not member.problem]
        if (recipe := (sources, self.namespaces, self.one_row_per_object)) != self._built_from:
            self._built_from, self.is_published = recipe, True
            self._dirty.update(self._held, *(each.addresses(self.namespaces) for each in sources))
        elif not single_rows:
            return True
        removed: list[Row] = []
        added: list[Row] = []
        for address in self._dirty:
            old, new = self._held.pop(address, ()), self._gather(sources, address)
            if new:
                self._held[address] = new
            if old != new:
                removed += [row for row in old if row not in new]
                added += [row for row in new if row not in old]
        self._dirty = set()
        if removed or added:
            self.rows = self.rows.changed(removed, added)
            self.revision += 1
        return True

    def _gather(self, sources: list[Collection], address: Address) -> tuple[Row, ...]:
        """A target and a cluster target of one name give one row: a table's key has no more."""
        rows: dict[object, Row] = {}
        for source in sources:
            if (row := source.get(address)) and row.target_namespace in self.namespaces:
                key = row.uid if self.one_row_per_object else (row.target_name, row.uid)
                rows.setdefault(key, row)
        return tuple(rows.values())
