"""Reads YAML that people wrote."""

from typing import Any

import yaml


class _RepeatedKey(ValueError):
    pass


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would silently keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in names:
                    raise _RepeatedKey(f"the key on line {key.start_mark.line + 1} is given twice")
                names.add(key.value)
        return super().construct_mapping(node, deep)


def load_yaml(content: bytes) -> Any:
    """Parse one document. A `ValueError` says where it is wrong without quoting the text."""
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        tab = " (indent with spaces, not tabs)" if "'\\t'" in (error.problem or "") else ""
        raise ValueError(f"not valid YAML{where}{tab}") from None
    except yaml.YAMLError:
        raise ValueError("not UTF-8 text") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except _RepeatedKey:
        raise
    except Exception:  # PyYAML lets anything out, with the value in it, for `!!int word`
        raise ValueError("not valid YAML: a value does not fit its type or tag") from None
