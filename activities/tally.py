"""Adds up what a pass did to many copies, and why it left some out."""

import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator

from activities.copies import ATTEMPTS, Written, is_conflict
from kubetempo.contract import (
    MAX_MESSAGE_BYTES,
    MAX_REFUSALS,
    Hint,
    Outcome,
    Refusal,
    State,
    hint,
    shortened,
)
from kubetempo.problems import Blocked, Problem, as_problem
from kubetempo.rules.fields import field_names
from kubetempo.rules.paths import Keys

_MAX_NAMED = 5
_WORD = re.compile(r"[-\w]+")


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.refusals: dict[str, Refusal] = {}
        self.seen: list[Hint] = []
        self._changes: dict[Keys, None] = {}

    async def attempt(self, subject: str, work: Callable[[bool], Awaitable[None]]) -> bool:
        """Do the work for one copy, whose failure stays its own. Returns whether it succeeded.

        After a conflict `work` is called again with `True`, and must then read the copy afresh.
        """
        for attempt in range(1, ATTEMPTS + 1):
            try:
                await work(attempt > 1)
                return True
            except Exception as error:
                problem = as_problem(error)
                if not is_conflict(problem):
                    break
        self.refuse(subject, problem)
        return False

    def saw(self, subject: str, version: str) -> None:
        self.seen.append(hint(subject, version))

    def refuse(self, subject: str, problem: Problem) -> None:
        self.counts["refused"] += 1
        retried = not isinstance(problem, Blocked)
        message = shortened(problem.message, MAX_MESSAGE_BYTES // 2)
        self.refusals[subject] = Refusal(problem.reason, message, retried)

    def wrote(self, written: Written) -> None:
        self.counts[written.action] += 1
        self._changes |= dict.fromkeys(written.changes)

    def outcome(self, success: str, about: str, *, counted: bool = True) -> Outcome:
        """`success` is the reason if nothing is refused. `about` opens the message.

        A message that goes into a status is not `counted`, or every pass would change it.
        """
        # Those that need a retry come first, since the list may be cut short.
        refusals = sorted(
            self.refusals.items(), key=lambda r: (not r[1].retried, r[1].reason, r[0])
        )
        done = ", ".join(f"{n} {action}" for action, n in sorted(self.counts.items()))
        message = f"{about}: {done or 'nothing to do'}" if counted else about
        outcome = Outcome(State.READY, success, message)
        if refusals:
            first = refusals[0][1]
            outcome.state = State.FAILING if first.retried else State.BLOCKED
            outcome.reason = first.reason
            outcome.message += f". {explain(refusals)}"
        outcome.message = shortened(outcome.message)
        outcome.counts, outcome.fields = dict(self.counts), field_names(self._changes)
        outcome.refusals, outcome.seen = dict(refusals[:MAX_REFUSALS]), self.seen
        return outcome


def explain(refusals: list[tuple[str, Refusal]]) -> str:
    return some_of([f"{who}: {refusal.message}" for who, refusal in by_cause(refusals)], " | ")


def by_cause(refusals: Iterable[tuple[str, Refusal]]) -> Iterator[tuple[str, Refusal]]:
    """Each cause once, and who else it applies to. Messages may differ in naming their subject."""
    groups: defaultdict[tuple[str, ...], list[tuple[str, Refusal]]] = defaultdict(list)
    for subject, refusal in refusals:
        own = _WORD.findall(subject)
        cause = (word for word in _WORD.findall(refusal.message) if word not in own)
        groups[refusal.reason, *cause].append((subject, refusal))
    for (subject, refusal), *rest in groups.values():
        likewise = f" (likewise {some_of([name for name, _ in rest])})" if rest else ""
        yield subject + likewise, refusal


def some_of(entries: list[str], separator: str = ", ") -> str:
    more = len(entries) - _MAX_NAMED
    return separator.join(entries[:_MAX_NAMED] + ([f"and {more} more"] if more > 0 else []))
