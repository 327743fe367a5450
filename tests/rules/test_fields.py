"""`pending_changes` may never say "nothing to do" when an apply would do something."""

import random
from contextlib import suppress
from copy import deepcopy

import pytest

from kubetempo.problems import Problem
from kubetempo.rules.fields import pending_changes


def random_value(seeded, depth=0):
    if depth < 2 and seeded.random() < 0.5:
        return {
            key: random_value(seeded, depth + 1)
            for key in seeded.sample("abc", seeded.randint(0, 2))
        }
    return seeded.choice([0, 1, True, False, "", "x", None, [], [1], [{"a": 1}]])


def random_widget(seeded):
    spec = {key: random_value(seeded) for key in seeded.sample("ab", seeded.randint(0, 2))}
    return {"apiVersion": "test.kubetempo.dev/v1", "kind": "Widget", "spec": spec}


def random_service(seeded):
    ports = [
        {"name": f"p{n}", "port": n, "protocol": "TCP"}
        for n in seeded.sample([1, 2, 3], seeded.randint(1, 2))
    ]
    if seeded.random() < 0.3:
        ports[0]["appProtocol"] = "http"
    selector = dict.fromkeys(seeded.sample("ab", seeded.randint(1, 2)), "x")
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "spec": {"clusterIP": "None", "ports": ports, "selector": selector},
    }


def random_config_map(seeded):
    data = {
        key: seeded.choice(["", "x", None]) for key in seeded.sample("ab", seeded.randint(0, 2))
    }
    return {"apiVersion": "v1", "kind": "ConfigMap", "data": seeded.choice([data, data, None])}


@pytest.mark.parametrize("generate", [random_widget, random_service, random_config_map])
async def test_it_agrees_with_the_api_server(far, generate):
    seeded, live, desired, spared = random.Random(7), None, None, 0
    for _ in range(400):
        if desired is None or seeded.random() < 0.6:
            desired = generate(seeded) | {"metadata": {"name": "a"}}
        if live and seeded.random() < 0.2:
            with suppress(Problem):
                live = await far.patch(desired["kind"], "a", **generate(seeded))
        try:
            applied = await far.apply(desired, "test")
        except Problem:
            desired = None  # the server refuses some mixtures of null and objects
            continue
        if live and not pending_changes(deepcopy(desired), live, "test"):
            spared += 1
            assert repr(applied | {"metadata": None}) == repr(live | {"metadata": None}), desired
        live = applied
    assert spared > 50
