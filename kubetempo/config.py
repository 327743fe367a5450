"""The configuration file."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from kubetempo.problems import Problem, describe_invalid
from kubetempo.rules.documents import load_yaml
from kubetempo.rules.durations import parse_duration

ENVIRONMENT_VARIABLES = ("KUBETEMPO_CONFIG", "UNI_REPLICATOR_CONFIG")
SEARCH_PATH = ("config.yaml", "etc/config.yaml", "/etc/uni-replicator/config.yaml")

Duration = Annotated[timedelta, BeforeValidator(lambda value: parse_duration(str(value)))]
_ANY_CASE = BeforeValidator(lambda value: str(value).strip().capitalize())


def _name(pattern: str, expected: str) -> AfterValidator:
    """Kubernetes has such names only in lower case, so any case means the same."""

    def checked(text: str) -> str:
        if not re.fullmatch(pattern, name := text.strip().lower()):
            raise ValueError(f"{text!r} is not {expected}")
        return name

    return AfterValidator(checked)


NamespaceGlob = Annotated[str, _name(r"[-a-z0-9*?]+", "a namespace, or a pattern with * or ?")]


class Section(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class Egress(Section):
    """What a tenant's kubeconfig or sink may make the controller do."""

    allowed_hosts: tuple[str, ...] = ("*",)
    allow_loopback: bool = Field(
        default_factory=lambda: "KUBERNETES_SERVICE_HOST" not in os.environ
    )
    exec_commands: tuple[str, ...] = ()
    exec_env: tuple[str, ...] = ()


class Cleaning(Section):
    """Globs of label and annotation keys that adjust what a copy loses."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


class Resources(Section):
    api_version: Annotated[
        str, _name(r"([a-z0-9.-]+/)?[a-z0-9]+", "an apiVersion such as v1 or apps/v1")
    ]
    resources: tuple[Annotated[str, _name(r"[a-z0-9-]+", "a plural name such as secrets")], ...]

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @field_validator("resources")
    @classmethod
    def _not_empty(cls, resources: tuple[str, ...]) -> tuple[str, ...]:
        if not resources:
            raise ValueError("it must list at least one resource")
        return resources


class Policy(Section):
    """How replication treats what it finds."""

    cascade_deletion: Annotated[Literal["Delete", "Retain"], _ANY_CASE] = "Delete"
    existing_target: Annotated[Literal["Preserve", "Overwrite"], _ANY_CASE] = "Preserve"


def _resources(plurals: dict[str, str]) -> tuple[Resources, ...]:
    entries = (
        {"apiVersion": version, "resources": names.split()} for version, names in plurals.items()
    )
    return tuple(map(Resources.model_validate, entries))


class Previews(Section):
    namespaces: tuple[NamespaceGlob, ...] = ("preview", "preview-*")
    """The namespaces that any ShareKube may have created."""
    resources: tuple[Resources, ...] = _resources(
        {
            "v1": "configmaps secrets serviceaccounts services persistentvolumeclaims pods",
            "apps/v1": "deployments statefulsets daemonsets replicasets",
            "batch/v1": "jobs cronjobs",
        }
    )

    @field_validator("namespaces")
    @classmethod
    def _distinctive(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if not all(pattern.strip("*?-") for pattern in patterns):
            raise ValueError("each pattern needs a word that tells previews from other namespaces")
        return patterns


class ReadApi(Section):
    address: str = "0.0.0.0:8082"
    certificate_file: Path | None = None
    key_file: Path | None = None
    """By default the key is in the certificate's file."""

    @model_validator(mode="after")
    def _no_lone_key(self) -> "ReadApi":
        if self.key_file and not self.certificate_file:
            raise ValueError("keyFile needs certificateFile")
        return self


class Inventories(Section):
    resources: tuple[Resources, ...] = _resources(
        {
            "v1": "configmaps secrets services persistentvolumeclaims pods namespaces nodes",
            "apps/v1": "deployments statefulsets daemonsets replicasets",
            "batch/v1": "jobs cronjobs",
            "networking.k8s.io/v1": "ingresses",
        }
    )
    """What targets may collect. It shapes the RBAC."""
    max_export_bytes: int = Field(default=256 * 1024 * 1024, ge=1)
    scrub_keys: tuple[str, ...] = ()
    included_namespaces: tuple[NamespaceGlob, ...] = ("*",)
    """For targets that list none."""
    excluded_namespaces: tuple[NamespaceGlob, ...] = ()
    read_api: ReadApi | None = None


class Config(Section):
    watches: tuple[Resources, ...] = _resources({"v1": "secrets configmaps"})
    """What is replicated."""
    policy: Policy = Policy()
    previews: Previews = Previews()
    inventories: Inventories = Inventories()
    sync_resources: tuple[Resources, ...] = ()
    """What syncs may use besides ConfigMaps, Secrets and SinkerContainers. It shapes the RBAC."""
    trusted_namespaces: tuple[NamespaceGlob, ...] = ()
    egress: Egress = Field(default_factory=Egress)
    cleaning: Cleaning = Cleaning()
    watch_timeout: Duration = Field(default=timedelta(seconds=30), ge=timedelta(seconds=1))

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, document: object) -> object:
        """A section whose entries are all commented out reads as null."""
        if isinstance(document, dict):
            return {key: value for key, value in document.items() if value is not None}
        return document


def find_config(explicit: Path | None) -> Path | None:
    """A path that was named is final, whether it exists or not; otherwise the first that does."""
    named = explicit or next(filter(None, map(os.environ.get, ENVIRONMENT_VARIABLES)), None)
    found = named or next((path for path in SEARCH_PATH if Path(path).exists()), None)
    return Path(found).absolute() if found else None


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        return Config.model_validate(load_yaml(path.read_bytes()) or {})
    except OSError as error:
        cause = str(error.strerror)
    except ValidationError as error:
        cause = describe_invalid(error)
    except ValueError as error:
        cause = str(error)
    raise Problem("InvalidConfiguration", f"configuration file {path}: {cause}")
