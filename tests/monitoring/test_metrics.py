"""The metrics, and that the alerts, the dashboard and the manual speak of the real ones."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from functools import partial

import aiohttp
import pytest
import yaml
from prometheus_client import REGISTRY
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.parser import text_string_to_metric_families

from kubetempo import metrics
from tests.support.cluster import allow
from tests.support.commands import ROOT
from tests.support.inventory import collect, export, item
from tests.support.syncs import end
from tests.support.waiting import eventually
from workers.local import programs
from workers.local.processes import LOOPBACK, free_port, spawn

MANUAL = (ROOT / "docs/monitoring.md").read_text()
ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]}
DASHBOARD = json.loads(ALERTS.with_name("dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
APPLIED = "kubetempo_change_applied_seconds_count"


@pytest.fixture
async def prometheus(controller, tmp_path):
    """Calls the API of a Prometheus that has the rules, and scrapes the controller."""
    targets = [{"targets": [controller.admin_url.removeprefix("http://")]}]
    settings = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "kubetempo", "static_configs": targets}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
    program = await programs.fetch(("prometheus >=2.34",)) / "prometheus"
    address = f"{LOOPBACK}:{free_port()}"

    async def ask(path, **parameters):
        url = f"http://{address}/api/v1/{path}"
        with suppress(aiohttp.ClientConnectionError):
            async with aiohttp.request("GET", url, params=parameters) as response:
                return (await response.json())["data"] if response.ok else None

    command = [program, f"--web.listen-address={address}"]
    async with spawn(command, tmp_path / "prometheus.log") as process:
        await process.wait_until(lambda: ask("query", query="1"))
        yield ask


def check_against(served, expression, text):
    """`text` is a legend or an annotation, and so may use only what the expression groups by."""
    selectors = re.findall(r"\b((?:kubetempo|kollect)_\w+)(?:\{(.*?)\})?", expression)
    grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", expression))))
    assert selectors, expression
    assert set(re.findall(r"\{\{ ?(?:\$labels\.)?(\w+)", text)) <= grouped, text
    for name, matchers in selectors:
        matchers = set(filter(None, matchers.split(","))) - {'job=~"$job"'}
        assert any(
            matchers <= {f'{label}="{value}"' for label, value in labels.items()}
            and grouped <= labels.keys()
            for labels in served[name]
        ), f"{name} is not served as {expression} needs it"


async def test_alerts_and_dashboard_use_what_is_served(
    controller, remote, ns, far, sync, temporal, table, prometheus
):
    token = await far.account(allow("get create patch", "configmaps"))  # so that a watch fails
    await ns.kubeconfig_secret("far", remote.local.kubeconfig_for(token, far.name))
    await item(ns, "a", "1")
    await sync(ns, "a", end("b", secret="far"))
    await collect(ns)
    db = await table(ns)
    await export(ns, temporal, databaseSinkRefs=["db"])
    await export(ns, temporal, "astray", databaseSinkRefs=["missing"])
    await db.holds(a="1")
    await eventually(lambda: controller.metric(APPLIED, feature="inventory"))

    async def all_is_served():
        served = defaultdict(list)
        for family in text_string_to_metric_families(await controller.get("/metrics")):
            for sample in family.samples:
                served[sample.name].append(sample.labels)
        for rule in RULES.values():
            check_against(served, rule["expr"], str(rule["annotations"]))
        for target in TARGETS:
            check_against(served, target["expr"], target.get("legendFormat", ""))
        check_against(served, DASHBOARD["templating"]["list"][1]["query"], "")
        return True

    await eventually(all_is_served)

    async def draws(target):
        query = target["expr"].replace("$__rate_interval", "1m").replace("$job", "kubetempo")
        return (await prometheus("query", query=query))["result"]

    for target in TARGETS:
        await eventually(partial(draws, target))
    (group,) = (await prometheus("rules"))["groups"]
    assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(RULES, "ok")


def test_every_metric_and_alert_is_documented():
    rows = re.findall(r"^\| `((?:kubetempo|kollect)_\w+)` \|(.*?)\|", MANUAL, re.MULTILINE)
    defined = {
        family.name + "_total" * (family.type == "counter"): list(metric._labelnames)
        for metric in vars(metrics).values()
        if isinstance(metric, MetricWrapperBase)
        for family in metric.describe()
    }
    assert {name: re.findall(r"\w+", labels) for name, labels in rows} == defined
    severities = {name: rule["labels"]["severity"] for name, rule in RULES.items()}
    assert dict(re.findall(r"^\| `(Kubetempo\w+)` \| (\w+)", MANUAL, re.MULTILINE)) == severities


def test_profiles_cannot_add_series_without_end():
    for size in range(150):
        metrics.COLLECTED_OBJECTS.labels(f"p{size}", "/v1/Pod").set(size)
    (family,) = REGISTRY.restricted_registry(["kollect_collected_objects"]).collect()
    metrics.COLLECTED_OBJECTS.clear()
    largest = {f"p{size}": size for size in range(50, 150)}
    served = {sample.labels["profile"]: sample.value for sample in family.samples}
    assert served == largest | {"(other)": sum(range(50))}
