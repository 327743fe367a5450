"""Real brokers and a real object store, each started once."""

import logging
from contextlib import AsyncExitStack

import pytest

from activities.sinks import servers
from tests.support.brokers import PASSWORD, Bucket, Stream, Topic, available
from workers.local.kafka import local_kafka
from workers.local.nats import local_nats
from workers.local.s3 import local_s3


@pytest.fixture(scope="session")
async def kafka(folder):
    async with available(local_kafka(folder / "kafka", {"exporter": PASSWORD})) as server:
        yield server


@pytest.fixture(scope="session")
async def nats(folder):
    async with available(local_nats(folder / "nats")) as server:
        yield server


@pytest.fixture(scope="session")
async def s3(folder):
    async with available(local_s3(folder / "s3")) as server:
        yield server


@pytest.fixture
async def topic(kafka):
    return await Topic.create(kafka)


@pytest.fixture
async def stream(nats):
    async with Stream.on(nats) as stream:
        yield stream


@pytest.fixture
def bucket(s3):
    return Bucket(s3)


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def impatient(monkeypatch):
    """Call it to have sinks give up on a silent server sooner."""

    def hurry(*limits):
        for limit in limits or ("CONNECT_SECONDS", "ANSWER_SECONDS"):
            monkeypatch.setattr(servers, limit, 0.5)

    return hurry


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.DEBUG)
    return caplog
