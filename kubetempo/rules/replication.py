"""What a source's annotations ask for: which namespaces, and what each replica holds."""

import hmac
import re
from dataclasses import dataclass

import orjson

from kubetempo.api import marks
from kubetempo.api.objects import (
    CONFIG_MAP,
    SECRET,
    Object,
    annotations_of,
    kind_of,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from kubetempo.config import Cleaning
from kubetempo.problems import Blocked
from kubetempo.rules.cleaning import clean
from kubetempo.rules.globs import MAX_PATTERNS, matches_any, matches_namespace, split_list
from kubetempo.rules.selectors import Selector, parse_selector, selects

MAX_SELECTOR_LENGTH = 16_384

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_PATTERN = re.compile(r"[-a-z0-9*?]{1,63}")
_DATA_KEY = re.compile(r"[-.\w]{1,253}", re.ASCII)
# A Secret of one of these types is valid only with all the keys of one of the sets.
_REQUIRED_KEYS = {
    "kubernetes.io/tls": [{"tls.crt", "tls.key"}],
    "kubernetes.io/dockercfg": [{".dockercfg"}],
    "kubernetes.io/dockerconfigjson": [{".dockerconfigjson"}],
    "kubernetes.io/basic-auth": [{"username"}, {"password"}],
    "kubernetes.io/ssh-auth": [{"ssh-privatekey"}],
}


@dataclass(frozen=True)
class Targets:
    """A set of namespaces. It never holds the source's own."""

    home: str = ""
    names: frozenset[str] = frozenset()
    patterns: tuple[str, ...] = ()
    exclusions: tuple[str, ...] = ()
    selector: Selector = ()
    claimable: tuple[str, ...] = ()
    """The names of the namespaces that previews may create."""

    @property
    def is_open(self) -> bool:
        """Whether it may hold namespaces that it does not name."""
        return bool(self.patterns or self.selector)

    def holds(self, name: str, namespace: Object | None) -> bool:
        """A namespace that does not exist is a target only if it is named."""
        if name in self.names:
            return True
        if namespace is None or name == self.home or matches_any(name, self.exclusions):
            return False
        selected = bool(self.selector) and selects(self.selector, labels_of(namespace))
        return selected or matches_namespace(name, self.patterns, self.claimable)


def replica_source(obj: Object) -> str | None:
    """The namespace of the source that `obj` is a replica of."""
    if labels_of(obj).get(marks.REPLICA) != "true":
        return None
    source = annotations_of(obj).get(marks.REPLICA_SOURCE, "")
    return source if _NAME.fullmatch(source) and source != namespace_of(obj) else None


def is_source(obj: Object) -> bool:
    annotations = annotations_of(obj)
    asks = (annotations.get(key, "") for key in (marks.REPLICATE_TO, marks.REPLICATE_TO_MATCHING))
    return labels_of(obj).get(marks.REPLICA) != "true" and any(map(split_list, asks))


def parse_targets(source: Object, claimable: tuple[str, ...] = ()) -> Targets:
    annotations, home = annotations_of(source), namespace_of(source)
    selector = _parse_selector(annotations.get(marks.REPLICATE_TO_MATCHING, ""))
    names, patterns, exclusions = [], [], []
    for entry in split_list(annotations.get(marks.REPLICATE_TO, "").lower()):
        if _NAME.fullmatch(entry):
            names.append(entry)
        elif _PATTERN.fullmatch(entry) and {*"*?"} & {*entry}:
            patterns.append(entry)
        elif entry[0] == "!" and _PATTERN.fullmatch(entry[1:].strip()):
            exclusions.append(entry[1:].strip())
        else:
            expected = "a namespace, a pattern with * or ?, or an exclusion with !, between commas"
            raise _malformed(marks.REPLICATE_TO, f"{entry[:80]!r} is not {expected}")
    if len(patterns) + len(exclusions) > MAX_PATTERNS:
        raise _malformed(marks.REPLICATE_TO, f"it has over {MAX_PATTERNS} patterns and exclusions")
    if exclusions and not (names or patterns or selector):
        raise _malformed(marks.REPLICATE_TO, "it only excludes; for all other namespaces, add *")
    kept = (name for name in names if name != home and not matches_any(name, tuple(exclusions)))
    return Targets(home, frozenset(kept), tuple(patterns), tuple(exclusions), selector, claimable)


def shared_keys(source: Object) -> list[str] | None:
    """The only keys to replicate, or `None` for all."""
    if (text := annotations_of(source).get(marks.REPLICATE_KEYS)) is None:
        return None
    if kind_of(source) not in (CONFIG_MAP, SECRET):
        raise _malformed(marks.REPLICATE_KEYS, "only Secrets and ConfigMaps have keys")
    if not (keys := split_list(text)):
        raise _malformed(marks.REPLICATE_KEYS, "it is empty; to replicate all keys, remove it")
    for key in keys:
        if not _DATA_KEY.fullmatch(key):
            raise _malformed(marks.REPLICATE_KEYS, f"{key[:80]!r} is not a key")
    return keys


def missing_keys(source: Object) -> list[str]:
    wanted = shared_keys(source) or ()
    return sorted(
        k
        for k in wanted
        if k not in source.get("data", ()) and k not in source.get("binaryData", ())
    )


def build_replica(source: Object, cleaning: Cleaning) -> Object:
    replica = clean(source, cleaning)
    if keys := shared_keys(source):
        replica = _only(replica, set(keys), cleaning)
    metadata = replica["metadata"]
    metadata["labels"][marks.REPLICA] = "true"
    metadata["annotations"][marks.REPLICA_SOURCE] = namespace_of(source)
    # Keyed, so that the right to read a replica's metadata is no help in guessing its values.
    secret = f"{uid_of(source)}/{name_of(source)}".encode()
    digest = hmac.digest(secret, orjson.dumps(replica, option=orjson.OPT_SORT_KEYS), "sha256")
    metadata["annotations"][marks.REPLICA_HASH] = digest.hex()
    return replica


def _only(replica: Object, keys: set[str], cleaning: Cleaning) -> Object:
    for field in ("data", "binaryData"):
        if kept := {key: value for key, value in replica.pop(field, {}).items() if key in keys}:
            replica[field] = kept
    required = _REQUIRED_KEYS.get(replica.get("type", ""))
    if required and not any(choice <= replica.get("data", {}).keys() for choice in required):
        replica["type"] = "Opaque"
    # Many tools keep a copy of the whole object in an annotation of their own.
    annotations = replica["metadata"]["annotations"].items()
    replica["metadata"]["annotations"] = {
        k: v for k, v in annotations if matches_any(k, cleaning.keep)
    }
    return replica


def _parse_selector(text: str) -> Selector:
    try:
        if len(text) > MAX_SELECTOR_LENGTH:
            raise ValueError(f"it is longer than {MAX_SELECTOR_LENGTH} characters")
        return parse_selector(text)
    except ValueError as error:
        raise _malformed(marks.REPLICATE_TO_MATCHING, str(error)) from None


def _malformed(annotation: str, cause: str) -> Blocked:
    return Blocked("InvalidAnnotation", f"{annotation}: {cause}. No replica was changed")
