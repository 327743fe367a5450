"""A scenario: what a user does, where its results are, and which differences are intended."""

import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from kubetempo.api.objects import Kind, Object
from kubetempo.rules.documents import load_yaml

OWN = sorted((Path(__file__).parent / "scenarios").glob("*/*.scenario.yaml"))

Server = Literal["remote", "postgres", "git", "s3", "nats", "kafka"]


class Scenario(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: Path
    original: Literal["Sinker", "uni-replicator", "ShareKube", "Kollect"]
    config: Object = {}
    """kubetempo's configuration. uni-replicator gets its `watches` and `policy`."""
    kinds: list[Kind]
    """The objects to compare."""
    servers: list[Server] = []
    """What else to start and compare. `servers.py` names the variables that lead to each."""
    prepare: str = ""
    """A shell script for before a controller starts. Scripts run in the scenario's folder."""
    steps: dict[str, str]
    """Shell scripts by name. The switch comes after the first."""
    intended: dict[str, list[re.Pattern[str]]] = {}
    """Under each reason, the lines of the report that it explains, as regular expressions."""

    @classmethod
    def read(cls, path: Path) -> "Scenario":
        return cls.model_validate({**load_yaml(path.read_bytes()), "path": path.absolute()})

    @property
    def name(self) -> str:
        return self.path.name.partition(".")[0]
