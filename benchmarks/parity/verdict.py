"""Sorts the differences of a scenario into those that it intends and those that it does not."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from benchmarks.parity.differences import differences
from benchmarks.parity.runs import Story
from benchmarks.parity.scenario import Scenario


@dataclass(frozen=True)
class Verdict:
    intended: Counter[str]
    """The number of lines for each reason."""
    faults: list[str]

    @classmethod
    def of(
        cls, scenario: Scenario, theirs: Story, ours: Story, switch: list[str], afterwards: Story
    ) -> "Verdict":
        lines = [
            *_compare("original -> kubetempo", theirs, ours),
            *(f"[switch] {line}" for line in switch),
            *_compare("kubetempo -> switched", ours, afterwards),
        ]
        intended, unexplained, faults = Counter[str](), dict.fromkeys(lines), []
        for reason, patterns in scenario.intended.items():
            for pattern in patterns:
                explained = [line for line in unexplained if pattern.search(line)]
                intended[reason] += len(explained)
                for line in explained:
                    del unexplained[line]
                if not explained:  # or the list would come to excuse more than it says
                    faults.append(f"no difference matches {pattern.pattern}")
        for (_, before), (step, after) in pairwise({"": {}, **theirs}.items()):
            if before == after:
                faults.append(f"step {step} has changed nothing that is compared")
        return cls(intended, [*unexplained, *faults])


def _compare(title: str, left: Story, right: Story) -> Iterator[str]:
    """A difference that lasts is told once, at the step after which it appears."""
    told: set[str] = set()
    for step, results in right.items():
        lines = list(differences(left[step], results))
        yield from (f"[{title}, {step}] {line}" for line in lines if line not in told)
        told.update(lines)
