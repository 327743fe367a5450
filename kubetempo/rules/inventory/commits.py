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
    subject = (git.commit_message or "").strip() or _SUBJECT
    templates = (subject, git.commit_body or "", *git.commit_trailers)
    paragraphs = (_CONTROLS.sub("", fill(template, values)).strip() for template in templates)
    return "\n\n".join(filter(None, paragraphs)) + "\n"
