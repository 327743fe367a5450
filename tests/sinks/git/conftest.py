import tempfile
from contextlib import AsyncExitStack

import pytest

from tests.support.git import Repository, git_sink
from workers.local.git import local_git


@pytest.fixture
async def server(tmp_path):
    async with local_git(tmp_path / "server") as running:
        yield running


@pytest.fixture
def repository(server):
    return Repository(server.repository)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where sinks keep their workspaces."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
async def sink(server):
    """Makes sinks, which lead to `server` unless told otherwise."""
    async with AsyncExitStack() as stack:

        def make(endpoint=server.url, secret=None, **spec):
            made = git_sink(endpoint, {"token": server.token} if secret is None else secret, **spec)
            stack.push_async_callback(made.close)
            return made

        yield make
