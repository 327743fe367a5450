"""Turns an object into the attributes that a KollectProfile asks for."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from kubetempo.api.kollect.profile import Attribute, KollectProfile
from kubetempo.api.objects import SECRET, Object
from kubetempo.problems import Blocked
from kubetempo.rules.inventory.helm import decode_release, release_path
from kubetempo.rules.inventory.pruning import Pruner
from kubetempo.rules.inventory.scrubbing import Scrubber, without_data
from kubetempo.rules.paths import SourcePath, source_path

ALLOW_EXTRACTION = "kollect.dev/allow-secret-extraction"
ALLOW_EXPORT = "kollect.dev/allow-full-resource-export"

Evaluate = Callable[[Object], Any]
Interrupt = Callable[[], None]
"""Is called between two evaluations, and may raise to stop the rest."""


class _Reader(NamedTuple):
    name: str
    optional: bool
    of_release: bool
    read: Evaluate


class Extractor:
    """A compiled profile."""

    def __init__(self, profile: KollectProfile, scrub_keys: Iterable[str] = ()) -> None:
        spec = profile.spec
        self.kind = spec.target_gvk.type
        self._reads_secrets = profile.has_flag(ALLOW_EXTRACTION)
        self._exports_secrets = profile.has_flag(ALLOW_EXPORT)
        self._scrubber = Scrubber([*scrub_keys, *spec.export.prune.scrub_keys])
        self._readers, self._as = [], spec.export.as_
        try:
            for attribute in spec.attributes:
                field = f"attribute {attribute.name}"
                self._readers.append(self._compile(attribute))
            field = "spec.export"
            self._pruner = Pruner(spec.export) if spec.export.mode == "Resource" else None
            if self._pruner and any(reader.name == self._as for reader in self._readers):
                raise ValueError(f"an attribute is called {self._as} too. Set `as` to another name")
        except ValueError as error:
            raise Blocked("InvalidProfile", f"{profile}: {field}: {error}") from None

    @property
    def hides_data(self) -> bool:
        return self.kind == SECRET and not self._reads_secrets

    def visible(self, obj: Object) -> Object:
        """What paths and expressions get to see."""
        return without_data(obj) if self.hides_data else obj

    def extract(self, obj: Object, interrupt: Interrupt = lambda: None) -> Object:
        """A `ValueError` names the attribute that failed, and quotes nothing of the object."""
        attributes, visible, release = {}, self.visible(obj), None
        for name, optional, of_release, read in self._readers:
            interrupt()
            try:
                if of_release:
                    release = release or decode_release(obj, secrets=self._reads_secrets)
                value = self._scrubber.scrub(read(release if release and of_release else visible))
            except ValueError as error:
                if optional:
                    continue
                raise ValueError(f"attribute {name}: {error}") from None
            if value is not None or not optional:
                attributes[name] = value
        if self._pruner:
            whole = obj if self.kind != SECRET or self._exports_secrets else without_data(obj)
            attributes[self._as] = self._scrubber.scrub(self._pruner.prune(whole))
        return attributes

    def _compile(self, attribute: Attribute) -> _Reader:
        text = attribute.path.strip()
        dialect, _, rest = text.partition(":")
        reader = partial(_Reader, attribute.name, attribute.optional)
        if dialect.lower() == "cel":
            return reader(False, compile_cel(rest))
        if dialect.lower() == "helm":
            return reader(True, partial(_find, release_path(rest, secrets=self._reads_secrets)))
        if not text or re.match(r"object[.\[]", text):
            raise ValueError("expected a JSONPath, cel:EXPRESSION or helm:release.FIELD")
        return reader(False, partial(_find, _kubectl_path(text)))


def compile_cel(text: str) -> Evaluate:
    from kubetempo.rules.inventory.cel import Expression  # 60 MB, so only for those who use it

    return Expression(text.strip()).evaluate


def _kubectl_path(text: str) -> SourcePath:
    """`$.a`, `{.a}`, `.a` and `a` are the same."""
    if text.startswith("{") and text.endswith("}"):
        text = text[1:-1].strip()
    return source_path("$" + text.removesuffix(".") if text.startswith((".", "[")) else text)


def _find(path: SourcePath, obj: Object) -> Any:
    try:
        values = path.find(obj, strict=True)
    except IndexError as error:
        raise ValueError(f"there is no item [{error}]") from None
    return values if len(values) > 1 else next(iter(values), None)
