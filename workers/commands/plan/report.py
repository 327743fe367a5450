"""A plan as text, in which like changes are told once, and as data, which has everything."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from activities.tally import by_cause, some_of
from kubetempo.api.objects import Object
from workers.commands.output import BOLD, DIM, GREEN, RED, YELLOW, clipped, counted, say
from workers.commands.plan.steps import HIDDEN, Change, Field, Plan, Step

_SIGNS = {
    "create": ("+", GREEN),
    "update": ("~", YELLOW),
    "replace": ("~", YELLOW),
    "delete": ("-", RED),
    "export": (">", GREEN),
    "clear": ("-", RED),
}
_MOST_FIELDS = 12
_VALUE_LENGTH = 70


def print_plan(plan: Plan) -> None:
    eventful = [
        step for step in plan.steps if step.changes or step.refusals or step.rows or step.left_out
    ]
    for step in eventful:
        say(step.key.workflow_id, BOLD)
        for line, colour in _lines(step):
            say(f"  {line}", colour)
        say()
    if plan.grants:
        say("Grants needed. Each lets someone do more, so read them before you run them:", BOLD)
        for command in plan.grants:
            say(f"  {command}")
        say()
    for note in plan.notes:
        say(f"Note: {note}")
    totals = _totals(plan)
    refused = totals.pop("refused")
    said = [f"{number:,} to {action}" for action, number in totals.items()]
    said += [f"{refused:,} refused"] if refused else []
    checked = counted(len(plan.steps), "object")
    say(
        f"Plan: {', '.join(said) or 'nothing to do'} ({checked} checked). Nothing was written.",
        BOLD,
    )


def as_data(plan: Plan) -> Object:
    items = [
        {
            "id": step.key.workflow_id,
            "state": step.outcome.state,
            "reason": step.outcome.reason,
            "message": step.outcome.message,
            "changes": step.changes,
            "refusals": [
                {"target": target, "reason": why.reason, "message": why.message}
                for target, why in step.refusals.items()
            ],
        }
        | ({} if step.rows is None else {"rows": step.rows, "leftOut": list(step.left_out)})
        for step in plan.steps
    ]
    return {"items": items, "grants": plan.grants, "notes": plan.notes, "summary": _totals(plan)}


def _totals(plan: Plan) -> dict[str, int]:
    actions: Counter[str] = Counter(change.action for step in plan.steps for change in step.changes)
    refused = sum(len(step.refusals) for step in plan.steps)
    return {action: actions[action] for action in _SIGNS if actions[action]} | {"refused": refused}


def _lines(step: Step) -> Iterator[tuple[str, str]]:
    alike: defaultdict[object, list[Change]] = defaultdict(list)
    for change in step.changes:
        alike[change.action, change.kind, change.name, change.cluster, repr(change.fields)].append(
            change
        )
    for changes in alike.values():
        yield from _change_lines(changes)
    if step.rows:
        yield f"= collect {counted(len(step.rows), 'row')}: {some_of(step.rows)}", ""
    if names := list(step.left_out):
        which = f"{counted(len(names), 'namespace')} that it may not read: {some_of(names)}"
        yield f"? leave out {which}. Grant them, or set includedNamespaces", YELLOW
    for who, why in by_cause(step.refusals.items()):
        yield f"! refuse{who and ' '}{who}: {why.reason}: {why.message}", RED


def _change_lines(changes: list[Change]) -> Iterator[tuple[str, str]]:
    first = changes[0]
    sign, colour = _SIGNS[first.action]
    what = "/".join(filter(None, (first.namespace, first.name)))
    if len(changes) > 1:
        namespaces = some_of([change.namespace for change in changes])
        what = f"{first.name} in {len(changes):,} namespaces: {namespaces}"
    where = f" in the cluster at {first.cluster}" if first.cluster else ""
    note = f": {first.note}" if first.note else ""
    verb = "export to" if first.action == "export" else first.action
    yield f"{sign} {verb} {first.kind} {what}{where}{note}", colour
    for field in first.fields[:_MOST_FIELDS]:
        yield f"    {field.path}: {_transition(field)}", ""
    if (more := len(first.fields) - _MOST_FIELDS) > 0:
        yield f"    and {counted(more, 'more field')}; -o yaml has all", DIM


def _transition(field: Field) -> str:
    before, after = (
        value if value == HIDDEN else clipped(json.dumps(value, ensure_ascii=False), _VALUE_LENGTH)
        for value in (field.before, field.after)
    )
    if field.before is None:
        return after
    return f"{before} -> {'(removed)' if field.after is None else after}"
