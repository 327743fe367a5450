import pytest

from tests.deploy.chart import Chart
from workers.local import programs


@pytest.fixture(scope="session")
async def chart(tmp_path_factory):
    return Chart(await programs.fetch(programs.HELM) / "helm", tmp_path_factory.mktemp("helm"))
