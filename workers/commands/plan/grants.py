"""The grants that would lift a plan's refusals, as commands.

Each refusal ends in a command for itself alone. Run in turn, two for one annotation would undo
each other, so they are merged here, along with what the annotation holds now.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable

from kubetempo.api import marks
from kubetempo.api.objects import NAMESPACE, SECRET, annotations_of
from kubetempo.concurrency import for_each
from kubetempo.contract import Refusal
from kubetempo.kube.client import Client
from kubetempo.problems import Problem
from kubetempo.rules.globs import split_list

# People paste the result. So only plain names are taken over, and only from a message's very end.
_NAME = r"[a-z0-9][-a-z0-9.]*"
_ANNOTATION = "|".join(map(re.escape, marks.GRANTS))
_ON_NAMESPACE = re.compile(
    rf"kubectl annotate (?:--overwrite )?namespace (?P<name>{_NAME}) '?(?P<key>{_ANNOTATION})="
    rf"(?:[^']*,)?(?P<reader>{_NAME})'?(?: # or add [-\w ,]+)?\Z"
)
_ON_SECRET = re.compile(
    rf"kubectl (?:annotate )?-n (?P<namespace>{_NAME}) (?:annotate )?secret (?P<name>{_NAME}|NAME) "
    rf"'?(?P<key>{_ANNOTATION})=\^?(?P<reader>{_NAME})(?:\$')? (?:# or add|\(if the)[-\w ,]+\)?\Z"
)
_RELABEL = re.compile(rf"kubectl label --overwrite namespace {_NAME} pod-security[-\w./=]+\Z")
# Between single quotes every shell leaves these alone.
_QUOTABLE = re.compile(r"[-\w.,*?!^$|()\[\]+ ]*", re.ASCII)
_REASONS = ("NotGranted", "SecretResolveFailed")
_TRUST = re.compile(rf"add ({_NAME}) to trustedNamespaces in the controller's configuration\Z")


async def needed(home: Client, refusals: Iterable[Refusal]) -> list[str]:
    wanted: defaultdict[tuple[str, str, str], set[str]] = defaultdict(set)
    others, trusted = set(), set()
    for message in {why.message for why in refusals if why.reason in _REASONS}:
        if match := _ON_NAMESPACE.search(message) or _ON_SECRET.search(message):
            namespace = match.groupdict().get("namespace", "")
            wanted[namespace, match["name"], match["key"]].add(match["reader"])
        elif match := _RELABEL.search(message):
            others.add(match[0])
        elif match := _TRUST.search(message):
            trusted.add(match[1])
    commands: dict[tuple[str, str, str], str] = {}

    async def write(grant: tuple[str, str, str]) -> None:
        commands[grant] = await _command(home, *grant, sorted(wanted[grant]))

    await for_each(wanted, write)
    lines = [commands[grant] for grant in sorted(commands)] + sorted(others)
    if trusted:
        lines.append(
            f"# In the configuration, add to trustedNamespaces: {', '.join(sorted(trusted))}"
        )
    return lines


async def _command(home: Client, namespace: str, name: str, key: str, readers: list[str]) -> str:
    what = ["-n", namespace, "secret", name] if namespace else ["namespace", name]
    is_regex = key == marks.ALLOWED_NAMESPACES
    entries = [f"^{reader}$" for reader in readers] if is_regex else readers
    try:
        found = await (await home.place(SECRET if namespace else NAMESPACE, namespace, name)).get()
    except Problem:
        found = None
    current = annotations_of(found).get(key, "") if found else ""
    kept = [current] if is_regex and current else split_list(current)
    if not all(map(_QUOTABLE.fullmatch, kept)):
        return f"# By hand: add {', '.join(readers)} to the annotation {key} of {' '.join(what)}"
    value = ("|" if is_regex else ",").join(dict.fromkeys([*kept, *entries]))
    flags = ["--overwrite"] if found else []
    command = shlex.join(["kubectl", "annotate", *flags, *what, f"{key}={value}"])
    if found:
        return command
    return f"# {'For each Secret' if name == 'NAME' else 'Once it exists'}: {command}"
