"""The "Current Details" of a workflow in the Temporal UI, which renders them as Markdown."""

from kubetempo.contract import Outcome, Pass, Status

_SHOWN_PASSES = 10


def describe(status: Status, outcome: Outcome) -> str:
    paragraphs = [f"**{outcome.state}** ({outcome.reason})", _quoted(outcome.message)]
    if outcome.deadline:
        paragraphs.append(f"Expires at {outcome.deadline:%Y-%m-%d %H:%M:%S} UTC.")
    if shown := status.passes[-_SHOWN_PASSES:]:
        paragraphs.append(f"The latest passes that changed something or failed, of {status.total}:")
        paragraphs.append("\n".join(map(_line, reversed(shown))))
    return "\n\n".join(paragraphs)


def _line(entry: Pass) -> str:
    results = [f"{n} {action}" for action, n in entry.counts.items()]
    if entry.fields:
        results.append(_quoted(", ".join(entry.fields)))
    if entry.repeats > 1:
        results.append(f"{entry.repeats} times in a row")
    result = ", ".join([f"**{entry.reason}**", *results])
    return f"- {entry.time:%b %d %H:%M:%S} UTC, {_quoted(entry.trigger)}: {result}"


def _quoted(text: str) -> str:
    """It may come from a tenant, so it must not get out of its code span."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
