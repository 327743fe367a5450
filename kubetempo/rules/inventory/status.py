"""An inventory's status, which follows from the states of its sinks, and gives them back."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from kubetempo.api.kollect.inventory import Inventory, InventoryStatus, SinkExport
from kubetempo.contract import Outcome, Refusal, SinkState, State, shortened
from kubetempo.rules.conditions import Verdict, restate, timestamp
from kubetempo.rules.inventory.references import Reference

_NOT_THE_SINKS_FAULT = ("PayloadTooLarge", "ScopeSinkDenied", "SinkNamespaceDenied")


class Summary(NamedTuple):
    outcome: Outcome
    conditions: dict[str, Verdict | None]
    """Those that it does not name stay as they are."""


def restore(status: InventoryStatus) -> dict[str, SinkState]:
    """For a new workflow."""
    states = {}
    for entry in status.sink_exports or ():
        reason = entry.conditions[0].reason if entry.conditions else ""
        started = bool(entry.started) or status.is_inherited
        state = states[entry.name] = SinkState(started, debounced=reason == "Debounced")
        if entry.last_export_time and reason != "ExportFailed":
            state.exported_at = datetime.fromisoformat(entry.last_export_time)
            state.checksum, state.generation = entry.last_checksum or "", entry.last_generation or 0
            state.version = entry.last_sink_version or ""
    return states


def halted(outcome: Outcome) -> Summary:
    """No sink gets an export."""
    no, yes = (Verdict(holds, outcome.reason, outcome.message) for holds in (False, True))
    return Summary(outcome, {"Ready": no, "Synced": no, "Degraded": yes})


def summarise(
    inventory: Inventory, states: Mapping[str, SinkState], refusals: Mapping[str, Refusal]
) -> Summary:
    if not states:
        idle = Verdict(True, "NoExport" if inventory.NAMESPACED else "RolledUp", "it names no sink")
        reachable = idle._replace(reason="NoSinksConfigured")
        conditions = {"Ready": idle, "Synced": idle, "Degraded": None, "SinkReachable": reachable}
        return Summary(Outcome(State.READY, idle.reason, idle.message), conditions)
    failed = {name: state.failure for name, state in states.items() if state.failure}
    if troubles := failed | dict(refusals):
        return _troubled(troubles, all_sinks=len(troubles) == len(states))
    generation = inventory.metadata.generation
    if behind := [name for name, state in states.items() if state.generation != generation]:
        busy = Verdict(False, "Progressing", f"exporting to {', '.join(behind)}")
        conditions = {"Ready": busy, "Synced": busy, "Degraded": None}
        return Summary(Outcome(State.WAITING, busy.reason, busy.message), conditions)
    ready = synced = Verdict(True, "Exported", f"exported to {', '.join(states)}")
    if debounced := [name for name, state in states.items() if state.debounced]:
        message = f"all sinks are current; the interval is not over for {', '.join(debounced)}"
        synced = Verdict(False, "PartiallySynced", message)
    reachable = ready._replace(reason="ExportSucceeded")
    conditions = {"Ready": ready, "Synced": synced, "Degraded": None, "SinkReachable": reachable}
    return Summary(Outcome(State.READY, ready.reason, ready.message), conditions)


def sink_exports(
    inventory: Inventory,
    references: Mapping[str, Reference],
    states: Mapping[str, SinkState],
    refusals: Mapping[str, Refusal],
    now: datetime,
) -> tuple[SinkExport, ...]:
    before = {entry.name: entry for entry in inventory.observed.sink_exports or ()}
    entries = []
    for name, state in states.items():
        entry = before.get(name) or SinkExport(name=name)
        synced = {"Synced": _sink_verdict(state, refusals.get(name))}
        update: dict[str, object] = {
            "namespace": None if inventory.NAMESPACED else references[name].namespace,
            "started": state.started or None,
            "conditions": restate(entry.conditions, synced, inventory.metadata.generation, now),
        }
        if state.exported_at:
            update["last_export_time"] = timestamp(state.exported_at)
            update["last_checksum"] = state.checksum
            update["last_generation"] = state.generation or None
            update["last_sink_version"] = state.version or None
        entries.append(entry.model_copy(update=update))
    return tuple(entries)


def _troubled(troubles: dict[str, Refusal], all_sinks: bool) -> Summary:
    """What needs somebody's attention is named before what may pass."""
    ranked = sorted(troubles.items(), key=lambda entry: entry[1].reason == "Progressing")
    reason = ranked[0][1].reason
    message = shortened(" | ".join(f"{name}: {why.message}" for name, why in ranked))
    no = Verdict(False, reason, message)
    degraded = all_sinks or reason != "Progressing"
    unreachable = [why.reason for _, why in ranked if why.reason not in _NOT_THE_SINKS_FAULT]
    reachable = Verdict(True, "SinksReachable", "no sink has failed")
    if unreachable:
        reachable = no._replace(reason=unreachable[0].replace("Progressing", "ExportFailed"))
    conditions = {
        "Ready": no if degraded else Verdict(True, "PartiallySynced", message),
        "Synced": no,
        "Degraded": no._replace(holds=True) if degraded else None,
        "SinkReachable": reachable,
    }
    state = State.FAILING if any(why.retried for why in troubles.values()) else State.BLOCKED
    return Summary(Outcome(state, reason, message, refusals=troubles), conditions)


def _sink_verdict(state: SinkState, refusal: Refusal | None) -> Verdict:
    if refusal:
        return Verdict(False, refusal.reason, refusal.message)
    if state.failure:
        return Verdict(False, "ExportFailed", state.failure.message)
    if not state.exported_at:
        return Verdict(False, "Progressing", "the first export is under way")
    if state.debounced:
        return Verdict(False, "Debounced", "it has these rows, and its interval is not over")
    return Verdict(True, "Exported", "it has the rows of lastChecksum")
