"""The author and the message of a commit, from a tenant's templates."""

import re
from datetime import datetime

from kubetempo.api.kollect.sinks import Git
from kubetempo.problems import Blocked
from kubetempo.rules.inventory.layout import Files
from kubetempo.rules.inventory.payload import go_time
from kubetempo.rules.inventory.templates import fill

_SUBJECT = "chore({cluster}/{namespace}/{name}): export {itemCount} items @ {checksumShort}"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MAX_TEMPLATE_LENGTH = 8192  # each placeholder may grow into a whole path


def check_message(git: Git) -> None:
    if sum(map(len, _templates(git))) > _MAX_TEMPLATE_LENGTH:
        raise Blocked(
            "InvalidSink",
            "git.commitMessage, commitBody and commitTrailers may together have at most "
            f"{_MAX_TEMPLATE_LENGTH:,} characters",
        )


def signature(git: Git) -> str:
    name = git.author.name.strip() or "kollect"
    email = git.author.email.strip() or "kollect@kollect.dev"
    if re.search(r"[<>\n\t]", name + email) or _CONTROLS.search(name + email):
        raise Blocked("InvalidSink", "git.author may hold no <, > or control character")
    return f"{name} <{email}>"


def message(git: Git, files: Files, at: datetime) -> str:
    values = files.inventory._asdict() | {
        "cluster": files.layout.cluster,
        "sink": files.layout.sink,
        "path": files.document,
        "exportGeneration": files.inventory.generation,
        "exportedAt": go_time(at.replace(microsecond=0)),
        "itemCount": files.rows.count,
        "checksum": files.rows.checksum,
        "checksumShort": files.rows.checksum[:12],
    }
    paragraphs = (_CONTROLS.sub("", fill(template, values)).strip() for template in _templates(git))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _templates(git: Git) -> tuple[str, ...]:
    subject = (git.commit_message or "").strip() or _SUBJECT
    return subject, git.commit_body or "", *git.commit_trailers
