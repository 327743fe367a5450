"""One target's rows. Of an object it keeps the row alone, so a new grant means a new list."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import Protocol

from kubetempo.api.objects import Object, name_of, namespace_of, version_of
from kubetempo.collecting import accounts
from kubetempo.collecting.accounts import Account
from kubetempo.concurrency import Pace
from kubetempo.kube.client import Client, Selection
from kubetempo.kube.discovery import Resource
from kubetempo.kube.informer import Change, Informer, Scope
from kubetempo.kube.watches import Watches
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.budget import Budget
from kubetempo.rules.inventory.recipe import CLUSTER_SCOPED_HOME, Reach, Recipe
from kubetempo.rules.inventory.rows import Row

Address = tuple[str, str]
"""The namespace that an object counts as being in, and its name."""

_RETRY_SECONDS = 2
_FEW_NAMESPACES = 16  # more are read with one list of all


class Observer(Protocol):
    def row_changed(self, collection: "Collection", address: Address, /) -> None: ...

    def state_changed(self, collection: "Collection", /) -> None: ...

    def account(self, namespace: str, /) -> Account: ...


class Collection:
    def __init__(
        self, recipe: Recipe, namespaces: Mapping[str, Object], observer: Observer, had_rows: bool
    ) -> None:
        self.recipe = recipe
        self.count = 0
        self.reaches: dict[str, Reach] = {}
        """For each namespace that the target matches."""
        self.failures: dict[Address, str] = {}
        """Why each of some selected objects has no row."""
        self.had_rows = had_rows
        """When it last worked. If so, an export without it would lose them."""
        self.awaited = False
        """A pass has found it incomplete, and needs a signal when that ends."""
        self._rows: dict[str, dict[str, Row]] = {}
        self._namespaces = namespaces
        self._observer = observer
        self._out_of_scope: set[str] = set()
        self._refusal: Blocked | None = recipe.refusal
        self._failure: Problem | None = None
        self._informer: Informer | None = None
        self._stale: set[str] = set()  # the namespaces to list
        self._newer: set[Address] | None = None  # than the list that is under way
        self._wake = asyncio.Event()
        self._deferred: set[str] = set()  # the namespaces whose objects were passed over
        self._resume_at: float | None = None
        self._bytes: Counter[str] = Counter()
        for name in namespaces:
            self._update_reach(name)

    @property
    def problem(self) -> Problem | None:
        """`Blocked` if the target's own definition is at fault."""
        if self._refusal:
            return self._refusal
        if self._out_of_scope:
            names = ", ".join(sorted(self._out_of_scope)[:5])
            message = f"it matches namespaces that {self.recipe.scope} does not allow: {names}"
            return Blocked("ScopeNamespaceDenied", f"{message}. Narrow it with includedNamespaces")
        failure = self._failure or (self._informer.problem if self._informer else None)
        if failure:
            return _explained(failure)
        if self.failures and not self.count and self.is_complete:  # most likely a typo in a path
            return Blocked("ExtractionFailed", f"no object has a row. {self.first_failure}")
        return None

    @property
    def first_failure(self) -> str | None:
        address, cause = min(self.failures.items(), default=((), None))
        return cause and f"{'/'.join(address)}: {cause}"

    def overspent(self, namespaces: Set[str]) -> Problem | None:
        """Whether rows that belong to one of these are missing because of their cost."""
        if not any(self._payer(place) in namespaces for place in self._deferred):
            return None
        return Problem(
            "TooCostly",
            f"rows take over {accounts.SECONDS_PER_OBJECT * 1000:.0f} ms an object to make, or "
            f"{self.recipe.max_bytes >> 20} MiB in all. Simplify the paths, or collect less",
        )

    @property
    def any_problem(self) -> Problem | None:
        return self.problem or self.overspent(set(map(self._payer, self._deferred)))

    @property
    def is_complete(self) -> bool:
        listed = self._informer is not None and self._informer.listed
        return listed and not self._stale and self._newer is None

    def concerns(self, namespaces: Set[str]) -> bool:
        """Whether its rows may belong to one of these."""
        if own := self.recipe.target.metadata.namespace:
            return own in namespaces
        return self.recipe.selection is None or not self.reaches.keys().isdisjoint(namespaces)

    def get(self, address: Address) -> Row | None:
        named = self._rows.get(address[0])
        return named.get(address[1]) if named else None

    def addresses(self, namespaces: Set[str]) -> Iterator[Address]:
        """Of the rows that belong to one of these."""
        places = self._rows.keys()
        for place in places if self.recipe.target.metadata.namespace else places & namespaces:
            yield from ((place, name) for name in self._rows[place])

    def namespace_changed(self, name: str) -> None:
        before = self.reaches.get(name)
        if (after := self._update_reach(name)) == before:
            return
        if after:
            self._stale.add(name)
            self._wake.set()
        # The list brings back what may still be read, and no table is published until then.
        for address in [(name, each) for each in self._rows.get(name, ())]:
            self._put(address, None)
        self.failures = {at: why for at, why in self.failures.items() if at[0] != name}
        self._state_changed()

    async def run(self, home: Client, watches: Watches) -> None:
        try:
            while not self._refusal:
                self._wake.clear()
                try:
                    await self._catch_up(home, watches)
                    self._failure = None
                except Blocked as refusal:
                    self._refusal = refusal
                except Exception as error:
                    self._failure = as_problem(error)
                self._state_changed()
                await self._rest()
        finally:
            if self._informer:
                watches.unlisten(self._informer.scope, self)

    def changed(self, change: Change) -> None:
        address = (change.namespace or CLUSTER_SCOPED_HOME, change.name)
        if self._newer is not None:
            self._newer.add(address)
        self._consider(address, change.obj)

    def health_changed(self, _: Problem | None) -> None:
        self._wake.set()

    async def _rest(self) -> None:
        if self._failure:
            await asyncio.sleep(_RETRY_SECONDS)
            return
        if self._deferred and self._resume_at is None:
            self._resume_at = asyncio.get_running_loop().time() + accounts.PAUSE_SECONDS
        try:
            async with asyncio.timeout_at(self._resume_at):
                await self._wake.wait()
        except TimeoutError:
            self._stale |= self._deferred
            self._deferred, self._resume_at = set(), None

    async def _catch_up(self, home: Client, watches: Watches) -> None:
        assert self.recipe.extractor
        resource = await home.discovery.resolve(self.recipe.extractor.kind)
        if self._informer is None:
            self.recipe.check_rights(resource.namespaced)
            self._informer = watches.listen(Scope(home, resource.kind, metadata_only=False), self)
            self._stale = set(self.reaches) if self._informer.known else set()
        while self._stale and self._informer.listed:
            places, self._stale, self._newer = self._stale, set(), set()
            try:
                await self._list(home, resource, places)
            except Exception:
                self._stale |= places
                raise
            finally:
                self._newer = None

    async def _list(self, home: Client, resource: Resource, places: set[str]) -> None:
        """The watch has the last word on what it has reported since, and on what exists."""
        assert self._informer
        assert self._newer is not None
        if not resource.namespaced:
            places = places & {CLUSTER_SCOPED_HOME}
        pace = Pace()
        for namespace in sorted(places) if len(places) <= _FEW_NAMESPACES else [""]:
            async for obj in Selection(home, resource, namespace).items():
                known = (namespace_of(obj), name_of(obj))
                address = (known[0] or CLUSTER_SCOPED_HOME, known[1])
                if address[0] in places and known in self._informer.known:
                    if address not in self._newer:
                        self._consider(address, obj)
                    await pace.keep()

    def _update_reach(self, name: str) -> Reach | None:
        self.reaches.pop(name, None)
        self._out_of_scope.discard(name)
        if (namespace := self._namespaces.get(name)) and (reach := self.recipe.reach(namespace)):
            self.reaches[name] = reach
            if not reach.in_scope:
                self._out_of_scope.add(name)
        return self.reaches.get(name)

    def _consider(self, address: Address, obj: Object | None) -> None:
        if not (reach := self.reaches.get(place := address[0])):
            return
        row, failure = None, None
        try:
            row = self._extract(place, obj, reach) if obj else None
        except TimeoutError:
            if place not in self._deferred:
                self._deferred.add(place)
                self._wake.set()
            return
        except ValueError as error:
            failure = str(error)
        except Exception as error:  # it must not break the watch, which others share
            failure = as_problem(error).message
        before = self.failures.pop(address, None)
        if failure:
            self.failures[address] = failure
        self._put(address, row)
        if failure != before:
            self._state_changed()

    def _extract(self, place: str, obj: Object, reach: Reach) -> Row | None:
        """Raises `TimeoutError` if whoever pays for it has had too much time or memory."""
        account = self._observer.account(payer := self._payer(place))
        if account.is_paused or self._bytes[payer] > self.recipe.max_bytes:
            raise TimeoutError
        budget = Budget(accounts.OVERDRAFT_SECONDS + accounts.SECONDS_PER_OBJECT)

        def interrupt() -> None:
            if budget.is_used_up:
                raise TimeoutError

        try:
            return self.recipe.row(obj, self._namespaces[place], reach, interrupt)
        finally:
            account.charge(version_of(obj), budget.spent)

    def _payer(self, place: str) -> str:
        """A cluster target's cost is that of the objects' namespace, and holds up no other."""
        return self.recipe.target.metadata.namespace or place

    def _put(self, address: Address, row: Row | None) -> None:
        place, name = address
        if (old := self.get(address)) == row:
            return
        if row:
            self._rows.setdefault(place, {})[name] = row
        else:
            del self._rows[place][name]
            if not self._rows[place]:
                del self._rows[place]
        self.count += (old is None) - (row is None)
        payer = self._payer(place)
        self._bytes[payer] += (len(row.json) if row else 0) - (len(old.json) if old else 0)
        if not self._bytes[payer]:
            del self._bytes[payer]
        if self.count < 2:
            self._note_rows()
        self._observer.row_changed(self, address)

    def _state_changed(self) -> None:
        self._note_rows()
        self._observer.state_changed(self)

    def _note_rows(self) -> None:
        if self.is_complete and not self.any_problem:
            self.had_rows = self.count > 0


def _explained(failure: Problem) -> Problem:
    if failure.reason == "Forbidden":
        fix = "Add it to inventories.resources, and apply `kubetempo manifests --rbac`"
        return Problem("AccessCheckFailed", f"{failure.message}. {fix}")
    # A kind that is not served is a matter of definition. Whether that loses rows is known.
    problem = Blocked if failure.reason == "UnknownKind" else Problem
    return problem("InformerRegistrationFailed", failure.message)
