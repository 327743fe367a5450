import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubetempo.config import Config
from kubetempo.problems import Blocked
from kubetempo.rules import grants
from tests.support.previews import ALLOW_PREVIEWS, ALLOW_READ

CONFIG = Config.model_validate({"trustedNamespaces": ["platform", "*-admin"]})
MADE_FOR = "kubetempo.dev/created-for"
CLAIMED = st.from_regex(r"preview-[a-z-]{0,8}(admin|prod)", fullmatch=True)


def named(name, annotations=None, enforce=None):
    labels = {"pod-security.kubernetes.io/enforce": enforce} if enforce else {}
    return {"metadata": {"name": name, "annotations": annotations, "labels": labels}}


def allows(check, *arguments):
    try:
        check(*arguments, CONFIG)
    except Blocked:
        return False
    return True


@pytest.mark.parametrize(
    ("reader", "resource", "on_namespace", "on_object", "expected"),
    [
        ("vault", "secrets", "", "", True),
        ("platform", "secrets", "", "", True),
        ("dev", "configmaps", "", "", False),
        ("dev", "configmaps", "qa, DEV ,", "", True),
        ("dev", "configmaps", "", "d*", True),
        ("dev", "configmaps", "dev-*,devel", "", False),
        ("dev", "secrets", "*", "", False),
        ("dev", "secrets", "", "dev", True),
        ("shop-prod", "configmaps", "*-prod", "", True),
        ("preview-7", "configmaps", "*", "", True),
        ("preview-7", "configmaps", "preview-*", "", True),
        ("preview-7", "configmaps", "preview-7", "", True),
        ("preview-7", "configmaps", "p*", "", False),
    ],
)
def test_who_may_read(reader, resource, on_namespace, on_object, expected):
    namespace, obj = named("vault", {ALLOW_READ: on_namespace}), named("a", {ALLOW_READ: on_object})
    assert grants.may_read(reader, namespace, resource, obj, CONFIG) is expected
    assert allows(grants.check_read, reader, namespace, resource, "a", obj) is expected


@given(CLAIMED)
def test_a_namespace_that_anyone_could_have_made_is_never_trusted_or_matched_by_chance(name):
    patterns = "*-prod,*prod,*-admin,*admin"
    assert allows(grants.check_new_namespace, name)
    assert not grants.is_trusted(name, CONFIG)
    assert not grants.may_read(name, named("vault", {ALLOW_READ: patterns}), "pods", None, CONFIG)
    assert not allows(grants.check_preview, named(name), named("t", {ALLOW_PREVIEWS: patterns}))


@given(st.text("ab*, '\"$;`", max_size=30))
def test_the_printed_command_grants_the_reader_and_keeps_what_was_granted(granted):
    before = named("vault", {ALLOW_READ: granted})
    message = grants.read_refusal("dev", before, "configmaps", "a").message
    *command, setting = shlex.split(message[message.index("kubectl ") :])
    assert command == ["kubectl", "annotate", "--overwrite", "namespace", "vault"]
    after = named("vault", dict([setting.split("=", 1)]))
    assert grants.may_read("dev", after, "configmaps", None, CONFIG)
    for other in ("a", "b", "ab"):
        verdicts = {grants.may_read(other, n, "configmaps", None, CONFIG) for n in (before, after)}
        assert len(verdicts) == 1


@pytest.mark.parametrize(
    ("own", "target", "expected"),
    [
        (named("dev"), named("dev"), True),
        (named("platform"), named("kube-system"), True),
        (named("dev"), named("preview"), False),
        (named("dev"), named("t", {ALLOW_READ: "dev"}), False),
        (named("dev"), named("t", {ALLOW_PREVIEWS: "qa,dev"}), True),
        (named("dev"), named("preview", {MADE_FOR: "dev"}), True),
        (named("dev"), named("preview", {MADE_FOR: "qa"}), False),
        (named("dev"), named("preview", {MADE_FOR: "dev of another cluster"}), False),
        (named("dev", None, "baseline"), named("preview", {MADE_FOR: "dev"}, "restricted"), True),
        (named("dev", None, "baseline"), named("preview", {MADE_FOR: "dev"}), False),
        (named("dev"), named("preview", {MADE_FOR: "dev"}, "privileged"), False),
        (named("dev", None, "restricted"), named("t", {ALLOW_PREVIEWS: "dev"}), True),
    ],
)
def test_where_a_preview_may_go(own, target, expected):
    assert allows(grants.check_preview, own, target) is expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("preview", True), ("preview-7", True), ("previews", False), ("x-admin", False)],
)
def test_which_namespaces_a_preview_may_create(name, expected):
    assert allows(grants.check_new_namespace, name) is expected


@pytest.mark.parametrize("name", ["--all", "-lteam", "a b", ""])
def test_a_name_never_becomes_an_option_of_the_command(name):
    for check, *arguments in (
        (grants.check_read, "dev", named("vault"), "secrets", name, None),
        (grants.check_read, "dev", named(name), "configmaps", "a", None),
        (grants.check_kubeconfig, "dev", "vault", name, None),
    ):
        with pytest.raises(Blocked) as raised:
            check(*arguments, CONFIG)
        assert "kubectl" not in raised.value.message
