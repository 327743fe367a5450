"""Kubernetes label selectors, in the text form that `kubectl -l` takes and in that of objects."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from kubetempo.api.kollect.common import LabelSelector

_WORD = r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9][-a-z0-9.]{{0,252}}/)?{_WORD}"
_REQUIREMENT = re.compile(
    rf"""\s*+(?: !\s*+(?P<absent>{_KEY})
               | (?P<key>{_KEY})
                 (?: \s*+(?P<compare>==?|!=)\s*+(?P<value>(?:{_WORD})?)
                   | \s++(?P<member>in|notin)\s*+\((?P<values>[^()]*+)\) )?
             )\s*+(?:,(?!\s*+$)|$)""",
    re.VERBOSE | re.ASCII,
)


class Requirement(NamedTuple):
    key: str
    values: frozenset[str] | None
    """`None` stands for any value."""
    negated: bool

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = self.key in labels and (self.values is None or labels[self.key] in self.values)
        return found != self.negated


Selector = tuple[Requirement, ...]


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(requirement.holds(labels) for requirement in selector)


def read_selector(selector: LabelSelector | None) -> Selector:
    if selector is None:
        return ()
    requirements = [Requirement(k, frozenset([v]), False) for k, v in selector.match_labels.items()]
    for term in selector.match_expressions:
        if (term.operator in ("In", "NotIn")) != bool(term.values):
            needs = "takes no values" if term.values else "needs values"
            raise ValueError(f"the operator {term.operator} {needs}")
        negated = term.operator in ("NotIn", "DoesNotExist")
        requirements.append(Requirement(term.key, frozenset(term.values) or None, negated))
    return tuple(requirements)


def parse_selector(text: str) -> Selector:
    requirements, position, text = [], 0, text.strip()
    while position < len(text):
        if not (match := _REQUIREMENT.match(text, position)):
            raise ValueError(
                f"cannot read {text[position:][:60].strip()!r}; expected terms such as "
                "env=dev, env!=dev, env in (dev,qa), env notin (dev), env or !env"
            )
        requirements.append(_requirement(match))
        position = match.end()
    return tuple(requirements)


def _requirement(match: re.Match[str]) -> Requirement:
    if match["compare"]:
        return Requirement(match["key"], frozenset([match["value"]]), match["compare"] == "!=")
    if match["member"]:
        values = frozenset(map(str.strip, match["values"].split(",")))
        for value in values:
            if value and not re.fullmatch(_WORD, value, re.ASCII):
                raise ValueError(f"{value[:60]!r} is not a label value")
        return Requirement(match["key"], values, match["member"] == "notin")
    return Requirement(match["absent"] or match["key"], None, bool(match["absent"]))
