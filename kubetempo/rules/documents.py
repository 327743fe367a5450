"""Reads YAML that people wrote."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import yaml

_BASE_60 = re.compile(r"[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?")
_MOST_GROWTH = 10


class _Explained(ValueError):
    pass


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would silently keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in names:
                    raise _Explained(f"the key on line {key.start_mark.line + 1} is given twice")
                names.add(key.value)
        return super().construct_mapping(node, deep)


class _ManifestLoader(_Loader):
    """As kubectl has it: a date, a time of day and `=` are text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        is_text = tag.endswith((":timestamp", ":value")) or _BASE_60.fullmatch(value or "")
        return self.DEFAULT_SCALAR_TAG if is_text else tag


def load_yaml(content: bytes) -> Any:
    """Parse one document. A `ValueError` says where it is wrong without quoting the text."""
    with _explained():
        return yaml.load(content, _Loader)


def load_manifests(content: bytes) -> list[Any]:
    """The documents of a file for `kubectl apply`, as JSON values. It fails like `load_yaml`."""
    with _explained():
        with suppress(ValueError):  # JSON is YAML, but for tabs and escaped emoji
            return [json.loads(content)]
        documents = list(yaml.load_all(content, _ManifestLoader))
        parts, size = [], 0
        for part in json.JSONEncoder(allow_nan=False).iterencode(documents):
            parts.append(part)
            if (size := size + len(part)) > _MOST_GROWTH * (len(content) + 50_000):
                raise _Explained("its aliases make it too large")
        plain: list[Any] = json.loads("".join(parts))
        return plain


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        tab = " (indent with spaces, not tabs)" if "'\\t'" in (error.problem or "") else ""
        raise ValueError(f"not valid YAML{where}{tab}") from None
    except yaml.YAMLError:
        raise ValueError("not UTF-8 text") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except _Explained:
        raise
    except Exception:  # PyYAML lets anything out, with the value in it, for `!!int word`
        raise ValueError("not valid YAML: a value does not fit its type or tag") from None
