"""`kubetempo history`: the passes that changed something or failed."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from kubetempo.concurrency import for_each
from kubetempo.contract import Pass
from kubetempo.problems import Problem
from workers.commands import names
from workers.commands.output import clock, print_data, print_table, say, span, warn
from workers.commands.progress import progress
from workers.commands.session import Session, within
from workers.options import Exit, Output


async def show(session: Session, words: list[str], since: timedelta | None) -> Exit:
    keys = await names.resolve(session, words) if words else []
    workflows, ids = await session.workflows(), [key.workflow_id for key in keys]
    subject = f"for {', '.join(ids)}"
    if not words:
        namespace = await session.scope()
        ids = names.ids_within(namespace, await workflows.workflows(ended=True))
        subject = within(namespace)
    start = datetime.now(UTC) - since if since else None
    passes: list[tuple[str, Pass]] = []
    problems: list[Problem] = []

    async def read(workflow_id: str) -> None:
        try:
            if len(problems) < 10 or passes:  # or nothing answers, and the rest would wait in turn
                passes.extend((workflow_id, p) for p in await workflows.history(workflow_id, start))
        except Problem as problem:
            problems.append(problem)
        advance()

    with progress("Reading histories", len(ids)) as advance:
        await for_each(ids, read)
    if problems and not passes:
        raise problems[0]
    passes.sort(key=lambda entry: entry[1].time)
    if session.output is not Output.TEXT:
        items = [{"id": id_, **asdict(each), "ui": workflows.link(id_)} for id_, each in passes]
        print_data({"items": items}, session.output)
    elif passes:
        header = ("TIME", "ID", "TRIGGER", "STATE", "REASON", "RESULT")
        print_table(header, (_row(id_ if len(ids) > 1 else "", each) for id_, each in passes))
        if len(ids) == 1 and (link := workflows.link(ids[0])):
            say()
            say(f"UI: {link}")
    else:
        warn(f"no change or failure is recorded {subject}{f' in {span(since)}' if since else ''}")
    if problems:
        warn(f"{len(problems)} of {len(ids)} histories are left out: {problems[0].message}")
    return Exit.ERROR if problems else Exit.OK


def _row(workflow_id: str, entry: Pass) -> tuple[str, ...]:
    done = ", ".join(f"{number} {action}" for action, number in entry.counts.items())
    changes = f"{done}: {', '.join(entry.fields)}" if done and entry.fields else done
    wrote = bool(entry.counts.keys() - {"unchanged", "refused"})
    result = changes if wrote and entry.state == "Ready" else entry.message
    if entry.fields and result is not changes:
        result += f" (changed: {', '.join(entry.fields)})"
    repeats = f" ({entry.repeats} times)" if entry.repeats > 1 else ""
    return (
        clock(entry.time),
        workflow_id,
        entry.trigger,
        entry.state,
        entry.reason,
        result + repeats,
    )
