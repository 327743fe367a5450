"""What watchers, workflows, activities and people say to each other through Temporal.

Messages carry names, counts and resourceVersions, never an object's content. They are stored in
histories, less the fields that have their default. So a new field needs one, and none may change.
"""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum

from kubetempo.problems import Blocked, Problem

TASK_QUEUE = "kubetempo"
INVENTORY_QUEUE = "kubetempo-inventory"
"""Only the active watcher's process polls it, since that is where the rows are."""
MAX_HINTS = 64
MAX_REFUSALS = 50
MAX_MESSAGE_BYTES = 2048  # a status holds 50 messages, and has to fit into one payload
FULL_PASS_SUBJECTS = frozenset({"targets", "policy", "watcher"})
"""A hint at one of these is never an echo, and has a replication look at every namespace."""
HANDED_OVER = "HandedOver"
"""The reason with which a local activity leaves a long pass to an ordinary one."""
NAMESPACE_ATTRIBUTE, STATE_ATTRIBUTE = SEARCH_ATTRIBUTES = ("KubeNamespace", "KubeState")
STATE_MEMO = "state"
"""Has the value of `STATE_ATTRIBUTE` even where that is not registered."""
_MAX_ID_BYTES = 255  # Temporal's SQL schemas hold no more

# "SUBJECT@VERSION": something that a workflow depends on, and the state that it is now in.
Hint = str


def hint(subject: str, version: str) -> Hint:
    return f"{subject}@{version}"


def subjects(hints: Iterable[Hint]) -> set[str]:
    return {entry.partition("@")[0] for entry in hints}


def newest(versions: Iterable[str]) -> str:
    """The latest of some versions of one kind. It is empty if any of them is not a number."""
    versions = list(versions)
    are_numbers = all(each.isdecimal() and len(each) < 20 for each in versions)
    return max(versions, key=int, default="") if are_numbers else ""


def version_in(entry: Hint) -> str:
    return entry.partition("@")[2]


def captioned(activity: str, caption: str) -> str:
    """A name to call a local activity by. The UI's timeline shows that, and not its summary."""
    return f"{activity}: {caption}"


def backoff(failures: int) -> timedelta:
    return timedelta(seconds=min(2 ** min(failures - 1, 10), 60))


def shortened(message: str, limit: int = MAX_MESSAGE_BYTES) -> str:
    """At most `limit` bytes. The middle goes, since the cause comes first and the fix last."""
    encoded = message.encode(errors="replace")
    if len(encoded) > limit:
        gap = " … ".encode()
        half = (limit - len(gap)) // 2
        encoded = encoded[:half] + gap + encoded[-half:]
    return encoded.decode(errors="ignore")


@dataclass(frozen=True)
class Key:
    """The object that one workflow looks after."""

    feature: str
    """The workflow's type, and the first part of its id."""
    namespace: str
    name: str
    resource: str = ""
    """PLURAL[.GROUP], for a feature that serves many kinds."""

    @property
    def task_queue(self) -> str:
        return INVENTORY_QUEUE if self.feature.startswith("inventory") else TASK_QUEUE

    @property
    def workflow_id(self) -> str:
        whole = "/".join(filter(None, (self.feature, self.resource, self.namespace, self.name)))
        encoded = whole.encode()
        if len(encoded) <= _MAX_ID_BYTES:
            return whole
        suffix = "~" + hashlib.sha256(encoded).hexdigest()[:16]
        return encoded[: _MAX_ID_BYTES - len(suffix)].decode(errors="ignore") + suffix


@dataclass
class Changes:
    """What has happened since a workflow last looked."""

    hints: set[Hint] = field(default_factory=set)
    everything: bool = False
    _noticed: dict[Hint | None, datetime] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.everything or bool(self.hints)

    @property
    def noticed_at(self) -> datetime | None:
        """When a watcher saw the oldest of them, if it saw any happen."""
        return min(self._noticed.values(), default=None)

    def add(self, hints: Collection[Hint] | None, noticed_at: datetime | None = None) -> None:
        """Note some changes; `None` means that anything may have changed."""
        if hints is None:
            self.everything = True
        else:
            self.hints.update(hints)
        if noticed_at:
            for each in [None] if hints is None else hints:
                self._noticed.setdefault(each, noticed_at)

    def drop(self, echoes: Collection[Hint]) -> None:
        for echo in self.hints.intersection(echoes):
            self.hints.remove(echo)
            self._noticed.pop(echo, None)

    def take(self) -> list[Hint] | None:
        """Hand over the changes in the form that `add` accepts, and forget them."""
        overflow = self.everything or len(self.hints) > MAX_HINTS
        taken = None if overflow else sorted(self.hints)
        self.hints, self.everything, self._noticed = set(), False, {}
        return taken


class State(StrEnum):
    READY = "Ready"
    BLOCKED = "Blocked"  # waits for a change that a watch will report
    FAILING = "Failing"  # is retried with backoff
    WAITING = "Waiting"  # for a list or an export that is under way
    SUSPENDED = "Suspended"
    DELETING = "Deleting"  # waits for the garbage collector, and is checked again with backoff
    EXPIRED = "Expired"
    GONE = "Gone"  # the object is deleted and cleaned up, so the workflow ends


FAILED = (State.BLOCKED, State.FAILING)


@dataclass
class Refusal:
    """Why one of many copies is missing or stale."""

    reason: str
    message: str
    retried: bool = False


@dataclass
class FanOut:
    """What one pass of a replication tells the next."""

    source_version: str = ""
    """Every replica has been settled for this version, so a later pass may be partial."""
    newest_version: str = ""
    """A list that is no older shows all that the passes so far have read and written."""
    wide: bool = False
    more_refusals: bool = False
    """The outcome had no room for all refusals, at some time since the last full pass."""
    missing_keys: str = ""
    """The keys that the source is to share but lacks, in words."""
    source_uid: str = ""
    """Set if the object is a source, or was one and is still being cleaned up after."""
    told_at: int = 0
    """When the last Event was recorded, in seconds since the epoch."""


@dataclass
class SinkState:
    """What an inventory's workflow knows of one of its sinks."""

    started: bool = False
    """An export has been tried, so the sink may hold rows."""
    exported_at: datetime | None = None
    """When the last export that succeeded was decided on. The next four describe that export."""
    checksum: str = ""
    generation: int = 0
    version: str = ""
    """Of the sink and its Secrets."""
    refreshed_at: datetime | None = None
    """When one last wrote every row."""
    debounced: bool = False
    """It was passed over when another sink got the same rows again."""
    failure: Refusal | None = None
    failures: int = 0
    job: str = ""
    """Why an export is to run now, or is running."""
    decided_at: datetime | None = None
    due_at: datetime | None = None
    """When to export again, even if nothing changes."""

    def failed(self, message: str, now: datetime, *, passing: bool = True) -> "SinkState":
        """Even a failure that will not pass is retried: no watch reports what mends it."""
        reason = "Progressing" if passing else "ExportTerminal"
        failure, failures = Refusal(reason, shortened(message, 1000), passing), self.failures + 1
        due_at = now + (backoff(failures) if passing else timedelta(minutes=1))
        return replace(self, failure=failure, failures=failures, job="", due_at=due_at)


@dataclass
class Outcome:
    """The result of one pass."""

    state: State
    reason: str
    message: str
    counts: dict[str, int] = field(default_factory=dict)
    """How many copies were created, updated, unchanged, deleted or refused."""
    fields: list[str] = field(default_factory=list)
    """The names of the fields that were changed."""
    refusals: dict[str, Refusal] = field(default_factory=dict)
    """The first 50 copies that are refused now, whichever pass found that out."""
    seen: list[Hint] = field(default_factory=list)
    """The versions that this pass read or wrote. A hint at one of them is an echo."""
    memo: str = ""
    """Names what the worker remembers of this pass. The next pass may build on that."""
    deadline: datetime | None = None
    """When to make a pass, whatever else happens."""
    fan_out: FanOut = field(default_factory=FanOut)
    sinks: dict[str, SinkState] | None = None
    """By FAMILY/NAME. `None` leaves them as they were."""

    @classmethod
    def of(cls, problem: Problem) -> "Outcome":
        state = State.BLOCKED if isinstance(problem, Blocked) else State.FAILING
        return cls(state, problem.reason, shortened(problem.message))

    @classmethod
    def suspended(cls) -> "Outcome":
        return cls(State.SUSPENDED, "Suspended", "paused by the annotation kubetempo.dev/suspend")

    @property
    def wrote(self) -> bool:
        return bool(self.counts.keys() - {"unchanged", "refused"})

    @property
    def failed(self) -> bool:
        return self.state in FAILED

    @property
    def is_interim(self) -> bool:
        """Whether a retry, a list or an export has yet to finish the work."""
        exporting = any(sink.job for sink in (self.sinks or {}).values())
        return exporting or self.state in (State.FAILING, State.WAITING)


@dataclass
class PassRequest:
    """The input of every activity."""

    key: Key
    hints: list[Hint] | None = None
    """All that has changed since the previous pass. `None` asks for a full pass."""
    previous: Outcome | None = None


@dataclass
class InventoryRequest:
    key: Key
    sinks: dict[str, SinkState] | None
    """`None` in a new workflow, which takes them from the inventory's status."""
    resync: bool = False
    retry: bool = False
    """Something has changed, so failed sinks need not wait out their backoff."""


@dataclass
class ExportRequest:
    key: Key
    sink: str
    state: SinkState


@dataclass
class Pass:
    """One line of a workflow's audit trail."""

    time: datetime
    trigger: str
    state: State
    reason: str
    message: str
    counts: dict[str, int] = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)
    repeats: int = 1
    """How many passes in a row ended in this same failure."""


@dataclass
class Status:
    """The answer to the `status` query."""

    last: Pass | None = None
    """The latest pass, and so the current state."""
    passes: list[Pass] = field(default_factory=list)
    """The last 50 passes that changed something or failed, oldest first."""
    total: int = 0
    """How many passes there have been."""
    refusals: dict[str, Refusal] = field(default_factory=dict)


@dataclass
class Start:
    """A workflow's input. Watchers give the key; the rest comes from continue-as-new."""

    key: Key
    status: Status = field(default_factory=Status)
    outcome: Outcome | None = None
    pending: list[Hint] | None = None
    resync: bool = False
    failures: int = 0
    noticed_at: datetime | None = None
