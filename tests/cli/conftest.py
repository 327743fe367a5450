import pytest

from tests.support.commands import CommandLine


@pytest.fixture
def cli(home, temporal_server, controller):
    return CommandLine(
        KUBECONFIG=home.local.kubeconfig,
        TEMPORAL_ADDRESS=temporal_server.address,
        KUBETEMPO_UI=temporal_server.ui,
    )
