"""What a tenant's kubeconfig may hold, and where it may lead. Nothing here opens a connection."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.config import Config, Egress
from kubetempo.problems import Blocked, Problem
from kubetempo.rules.egress import check_address
from kubetempo.rules.grants import check_kubeconfig
from kubetempo.rules.kubeconfig import parse_kubeconfig


def kubeconfig(cluster=None, user=None, **top):
    document = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [
            {"name": "c", "cluster": {"server": "https://k8s.example:6443"} | (cluster or {})}
        ],
        "users": [
            {"name": "u", "user": {"token": "marker"} | (user or {})},
            {"name": "unused", "user": {"exec": {}}},
        ],
    }
    return yaml.safe_dump(document | top).encode()


PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "allowed"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (kubeconfig(user={"tokenFile": "/token"}), "tokenFile is not allowed"),
        (kubeconfig(user={"client-key": "/key"}), "use client-key-data"),
        (kubeconfig(user={"client-certificate": "/crt"}), "use client-certificate-data"),
        (kubeconfig(user={"auth-provider": {"name": "gcp"}}), "auth-provider is not allowed"),
        (kubeconfig(user={"exec": PLUGIN | {"command": "sh"}}), "egress.execCommands"),
        (
            kubeconfig(user={"exec": PLUGIN | {"env": [{"name": "PATH", "value": "."}]}}),
            "egress.execEnv",
        ),
        (kubeconfig(user={"token": "marker\r\nX: y"}), "token: String should match"),
        (kubeconfig(user={"client-key-data": "marker!"}), "client-key-data"),
        (kubeconfig({"certificate-authority": "/ca"}), "use certificate-authority-data"),
        (kubeconfig({"proxy-url": "http://proxy.example"}), "proxy-url is not allowed"),
        (kubeconfig({"server": "unix:///run/socket"}), "must be a URL"),
        (kubeconfig({"server": "https://me:marker@k8s.example"}), "must be a URL"),
        (kubeconfig({"server": "https://k8s.example/path?"}), "must be a URL"),
        (kubeconfig({"server": "https://k8s.example:port"}), "must be a URL"),
        (kubeconfig({"server": "https://k8s.other"}), "egress.allowedHosts"),
        (kubeconfig(**{"current-context": ""}), "current-context is not set"),
        (kubeconfig(users=[]), "the context's user names no entry of users"),
        (b"token: [marker", "not valid YAML at line 1"),
        (b"token: !!int marker", "does not fit its type"),
        (b"colors: !!bool marker", "does not fit its type"),
        (b"bWFya2Vy", "base64-encoded twice"),
        (b"\xff\x00\xfa", "not UTF-8"),
        (b"[" * 50_000, "nested too deeply"),
        (b"#" * 300_000, "larger than 256 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_no_credential(content, cause):
    with pytest.raises(Problem) as caught:
        parse_kubeconfig(content, Egress(allowedHosts=["*.Example"], execCommands=["allowed"]))
    assert cause in caught.value.message
    assert "marker" not in caught.value.message


def test_only_the_current_context_counts_and_unset_fields_are_fine():
    parsed = parse_kubeconfig(kubeconfig(user={"exec": None, "client-key": ""}), Egress())
    assert (parsed.user.token, parsed.namespace) == ("marker", "default")


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "user", "command"]), inner)
    ),
    max_leaves=4,
)


@given(
    st.sampled_from(
        ["server", "token", "exec", "as-groups", "users", "contexts", "current-context"]
    ),
    ANYTHING,
)
def test_any_value_anywhere_is_parsed_or_refused(key, value):
    try:
        parsed = parse_kubeconfig(kubeconfig({key: value}, {key: value}, **{key: value}), Egress())
    except Blocked:
        return
    assert parsed.user.exec is None


@pytest.mark.parametrize(
    ("address", "in_a_pod", "with_loopback"),
    [
        ("10.0.0.1", True, True),
        ("fd12::1", True, True),
        ("192.0.2.1", True, True),
        ("127.0.0.2", False, True),
        ("::1", False, True),
        ("0.0.0.0", False, True),
        ("::ffff:127.0.0.1", False, True),
        ("169.254.169.254", False, False),
        ("::ffff:169.254.169.254", False, False),
        ("64:ff9b::a9fe:a9fe", False, False),
        ("fe80::1%eth0", False, False),
        ("fd00:ec2::254", False, False),
        ("100.100.100.200", False, False),
        ("2852039166", False, False),
    ],
)
def test_addresses(address, in_a_pod, with_loopback):
    def allowed(loopback):
        try:
            check_address(address, Egress(allowLoopback=loopback))
        except Problem:
            return False
        return True

    assert (allowed(False), allowed(True)) == (in_a_pod, with_loopback)


@pytest.mark.parametrize(
    ("pattern", "namespace", "shared"),
    [
        (None, "team-a", False),
        (None, "vault", True),
        (None, "trusted", True),
        ("^(team-a|team-b)$", "team-a", True),
        ("^(team-a|team-b)$", "team-ab", False),
        ("team", "my-team-a", True),
        ("", "anyone", True),
        ("*", "anyone", False),
        ("^[[:alpha:]]+$", "abc", True),
        ("^[a-z--b]$", "b", False),
        ("(?=team)", "team", False),
        ("^(a+)+$", "a" * 62 + "b", False),
    ],
)
def test_sharing_uses_rusts_regular_expressions(pattern, namespace, shared):
    annotations = {} if pattern is None else {"sinker.influxdata.io/allowed-namespaces": pattern}
    arguments = (namespace, "vault", "far", {"metadata": {"annotations": annotations}})
    try:
        check_kubeconfig(*arguments, Config(trustedNamespaces=["trusted"]))
    except Blocked:
        assert not shared
    else:
        assert shared
