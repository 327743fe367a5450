import logging
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.config import find_config, load_config
from kubetempo.contract import MAX_HINTS, Changes, Key
from kubetempo.problems import Problem
from kubetempo.rules.durations import parse_duration
from workers.logs import parse_filter


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("90m", 5400),
        ("1h30m", 5400),
        ("1.5h", 5400),
        (" 7d ", 604800),
        ("2w", 1209600),
        ("500ms", 0.5),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text", ["", "10", "-1h", "1 h", "h", "1y", "1M", "1hh", "1e3s", "999999w"]
)
def test_bad_durations(text):
    with pytest.raises(ValueError, match=r"not a duration|longer than"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("trustedNamespace: [a]", "trustedNamespace: unknown key"),
        ("trustedNamespaces: a", "trustedNamespaces: Input should be a list"),
        ("egress: {allowLoopback: maybe}", "egress.allowLoopback: Input should be a valid boolean"),
        ("watchTimeout: 30", "watchTimeout: '30' is not a duration"),
        ("watchTimeout: 5s\nwatchTimeout: 6s", "the key on line 2 is given twice"),
        ("egress:\n\tallowLoopback: true", "line 2, column 1 (indent with spaces, not tabs)"),
        ("- a", "the document: Input should be a valid dictionary"),
    ],
)
def test_a_wrong_file_is_refused_with_its_path_the_key_and_the_cause(tmp_path, content, cause):
    (path := tmp_path / "config.yaml").write_text(content)
    with pytest.raises(Problem) as caught:
        load_config(path)
    assert str(path) in caught.value.message
    assert cause in caught.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "config.yaml").write_bytes(
        "trustedNamespaces:\r\n  - a \r\n".encode(encoding)
    )
    assert load_config(path).trusted_namespaces == ("a",)


def test_the_search_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "etc").mkdir()
    for name in ("etc/config.yaml", "config.yaml"):
        (tmp_path / name).touch()
        assert find_config(None) == tmp_path / name
    for variable in ("UNI_REPLICATOR_CONFIG", "KUBETEMPO_CONFIG"):
        monkeypatch.setenv(variable, variable)
        assert find_config(None) == tmp_path / variable, "a named file is final, though missing"
    assert find_config(tmp_path / "flag") == tmp_path / "flag"


@pytest.mark.parametrize(
    ("text", "ours", "others"),
    [
        ("sinker=info,warn", logging.INFO, logging.WARNING),
        ("DEBUG", None, logging.DEBUG),
        ("sinker::controller=trace, error", logging.DEBUG, logging.ERROR),
    ],
)
def test_log_filters(text, ours, others):
    levels = parse_filter(text)
    assert (levels.get("activities"), levels[""]) == (ours, others)


@given(st.text("abé", min_size=1, max_size=253), st.text("abé", min_size=1, max_size=253))
def test_workflow_ids_fit_and_differ(first, second):
    ids = {Key("resourcesync", "n" * 63, "a" * 150 + name).workflow_id for name in (first, second)}
    assert len(ids) == len({first, second})
    assert all(len(workflow_id.encode()) <= 255 for workflow_id in ids)


def test_too_many_hints_mean_everything():
    changes = Changes()
    changes.add(["b@1", "a@1", "a@1"])
    assert changes.take() == ["a@1", "b@1"]
    changes.add(f"a@{n}" for n in range(MAX_HINTS + 1))
    assert changes.take() is None
    assert not changes
