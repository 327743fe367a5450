"""The manual's example runs as it stands."""

import os
import re

import yaml

from tests.support.commands import ROOT, run
from tests.support.inventory import Inventory
from workers.local.git import local_git


async def test_the_defaults_that_kollect_stores_are_stored(ns):
    target = await ns.create("KollectTarget", "all", spec={"profileRef": "none"})
    inventory = await ns.create("KollectInventory", "all", spec={})
    assert target["spec"] == {"profileRef": "none", "watchMode": "All"}
    assert inventory["spec"] == {"exportMinInterval": "30s"}


async def test_the_example_reaches_postgres_and_git(home, ns, temporal, postgres, tmp_path):
    page = (ROOT / "docs/inventory.md").read_text()
    (example,) = re.findall(r"^```bash\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    kubeconfig = home.local.kubeconfig_for(home.local.admin_token, ns.name)
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    async with local_git(tmp_path / "git") as git:
        environment = {
            "PATH": os.pathsep.join([str(home.local.bin), str(postgres.bin), os.environ["PATH"]]),
            "HOME": str(tmp_path),
            "KUBECONFIG": str(tmp_path / "kubeconfig"),
            "DSN": postgres.dsn,
            "GIT_URL": git.url,
            "GIT_TOKEN": git.token,
        }
        output = await run("bash", "-euo", "pipefail", "-c", example, cwd=ROOT, env=environment)
        inventory = Inventory(ns, "team-inventory", temporal)
        await inventory.reaches("Synced", "Exported")
        await inventory.delete()

    assert '{"image": "cart:1", "replicas": 1}' in output
    path = f"main:inventory/{ns}/team-inventory.yaml"
    (row,) = yaml.safe_load(await run("git", "-C", git.repository, "show", path))
    assert row["attributes"] == {"image": "cart:1", "replicas": 1}
