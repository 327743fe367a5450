"""What the chart renders, without a cluster."""

import itertools
import tomllib

import pytest
import yaml

from deploy.generate import CHART, generated
from kubetempo import manifests
from kubetempo.config import Config
from tests.conftest import SETTINGS
from tests.deploy.chart import NAMESPACE
from tests.support.commands import ROOT

SHARED = {"address": "temporal.invalid:7233"}
CONFIGURATIONS = {
    "default": {},
    "many kinds": SETTINGS,
    "nothing": {"watches": [], "previews": {"resources": []}, "inventories": {"resources": []}},
    "empty sections": {"watches": None, "previews": None, "inventories": {"readApi": None}},
    "read API": {"inventories": {"readApi": {}, "maxExportBytes": 1 << 30}, "watchTimeout": "1m"},
    "untidy": {
        "watches": [{"apiVersion": " Apps/V1", "resources": ["Deployments ", "DaemonSets"]}],
        "trustedNamespaces": [" Infra-* ", "team-?"],
        "policy": {"cascadeDeletion": "retain"},
    },
}


def meaning(obj):
    """Without our own label, and whatever the order and grouping of RBAC rules."""
    obj["metadata"].get("labels", {}).pop("app.kubernetes.io/name", None)
    metadata = {key: value for key, value in obj["metadata"].items() if value}
    rights = {
        (*right, *rule.get("resourceNames", ()))
        for rule in obj.get("rules") or ()
        for right in itertools.product(rule["apiGroups"], rule["resources"], rule["verbs"])
    }
    if obj["kind"] == "CustomResourceDefinition":
        metadata.pop("annotations", None)
    return obj | {"metadata": metadata, "rules": rights}


def test_the_generated_files_are_current(chart):
    stale = [path.name for path, text in generated(chart.program) if path.read_text() != text]
    assert not stale, "run `make manifests`"
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize("settings", CONFIGURATIONS.values(), ids=CONFIGURATIONS)
async def test_the_chart_grants_and_polices_what_the_command_prints(chart, settings):
    rendered = await chart.render(config=settings, temporal=SHARED)
    config = Config.model_validate(settings)
    text = rendered["ConfigMap/kubetempo"]["data"]["config.yaml"]
    assert Config.model_validate(yaml.safe_load(text)) == config

    printed = manifests.to_yaml(
        [*manifests.definitions(config), *manifests.rbac(config, NAMESPACE)]
    )
    objects = yaml.load_all(printed, yaml.CSafeLoader)
    expected = {f"{o['kind']}/{o['metadata']['name']}": meaning(o) for o in objects}
    del expected[f"Namespace/{NAMESPACE}"]
    if config.inventories.read_api:
        expected["Role/kubetempo"]["rules"].add(("", "pods", "patch"))
    workload = ("ConfigMap", "Deployment", "PodDisruptionBudget", "Service")
    assert {key: meaning(o) for key, o in rendered.items() if o["kind"] not in workload} == expected


async def test_only_a_change_of_the_configuration_restarts_the_pod(chart):
    async def template(**values):
        return (await chart.render(**values))["StatefulSet/kubetempo"]["spec"]["template"]

    assert await template() == await template(aggregateRoles=False)
    assert await template() != await template(config={"trustedNamespaces": ["platform"]})


@pytest.mark.parametrize(
    ("temporal", "variables"),
    [
        ({}, "ADDRESS"),
        ({"tls": {"enabled": True}}, "ADDRESS TLS"),
        ({"namespace": "a.b", "apiKeySecret": {"name": "key"}}, "ADDRESS NAMESPACE TLS API_KEY"),
    ],
)
async def test_no_temporal_variable_is_set_without_a_value(chart, temporal, variables):
    worker = (await chart.render(temporal=SHARED | temporal))["Deployment/kubetempo-worker"]
    names = [entry["name"] for entry in worker["spec"]["template"]["spec"]["containers"][0]["env"]]
    assert names == ["TMPDIR", *(f"TEMPORAL_{name}" for name in variables.split())]


async def test_the_service_monitor_finds_the_admin_port_of_every_pod(chart):
    monitoring = {"enabled": True, "labels": {"release": "prometheus"}}
    rendered = await chart.render(temporal=SHARED, serviceMonitor=monitoring)
    monitor, service = rendered["ServiceMonitor/kubetempo"], rendered["Service/kubetempo"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    for name in ("watcher", "worker"):
        pod = rendered[f"Deployment/kubetempo-{name}"]["spec"]["template"]
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"image": ""}, "No image is published"),
        ({"temporal": {"adress": "x"}}, "'adress' not allowed"),
        ({"config": {"previews": {"namespace": ["a"]}}}, "'namespace' not allowed"),
        ({"config": {"trustedNamespaces": "platform"}}, "/config/trustedNamespaces"),
        ({"temporal": {"apiKeySecret": {"name": "key"}}}, "need temporal.address"),
        ({"readApiTlsSecret": "tls"}, "needs config.inventories.readApi"),
    ],
)
async def test_wrong_values_are_refused_with_the_cause(chart, values, message):
    assert message in await chart.helm("template", values=values, status=1)
