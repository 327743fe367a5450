"""An API server's audit log: its own account of the requests that service accounts made."""

from dataclasses import dataclass
from pathlib import Path

import orjson
import yaml

_WRITES = ("create", "update", "patch", "delete")


@dataclass(frozen=True)
class AuditedRequest:
    user: str
    verb: str
    resource: str
    namespace: str
    name: str

    @property
    def writes(self) -> bool:
        return self.verb in _WRITES and not self.resource.endswith("reviews")


class AuditLog:
    def __init__(self, path: Path) -> None:
        self._path = path

    def flags(self) -> list[str]:
        """The API server's flags that turn the log on."""
        policy = self._path.with_suffix(".policy")
        rule = {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}
        # Logged on arrival, a request is in the file before its sender has the answer.
        later = ["ResponseStarted", "ResponseComplete"]
        content = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": later}
        policy.write_text(yaml.safe_dump(content | {"rules": [rule]}))
        return [
            f"--audit-policy-file={policy}",
            f"--audit-log-path={self._path}",
            "--audit-log-maxsize=100000",
        ]

    def mark(self) -> int:
        return self._path.stat().st_size

    def since(self, mark: int) -> list[AuditedRequest]:
        with self._path.open("rb") as log:
            log.seek(mark)
            entries = [
                orjson.loads(line)
                for line in log
                if line.endswith(b"\n") and line.startswith(b'{"kind":"Event"')
            ]
        return [
            AuditedRequest(
                entry["user"]["username"],
                entry["verb"],
                *(
                    entry.get("objectRef", {}).get(key, "")
                    for key in ("resource", "namespace", "name")
                ),
            )
            for entry in entries
        ]
