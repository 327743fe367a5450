"""The manual's `sh` and `python` blocks run, and its `yaml` blocks are valid configurations."""

import os
import re
import shutil
import sys

import pytest

from kubetempo.config import load_config
from tests.conftest import SETTINGS
from tests.support.commands import KUBETEMPO, ROOT, run
from workers.local.controller import install

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


async def test_the_examples_run(lab, home, tmp_path):
    await lab.start()
    lab.stack.push_async_callback(install, lab.cluster.local, SETTINGS)  # an example applies RBAC
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    shutil.copy(home.local.kubeconfig, tmp_path / "production.kubeconfig")
    programs = [lab.cluster.local.bin, lab.temporal_server.program.parent, KUBETEMPO.parent]
    environment = {
        "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
        "HOME": str(tmp_path),
        "KUBECONFIG": str(lab.cluster.local.kubeconfig),
        "TEMPORAL_ADDRESS": lab.temporal_server.address,
    }
    examples = [example for page in PAGES for example in blocks(page, "sh")]
    assert len(examples) > 5
    for example in examples:
        await run("bash", "-euxo", "pipefail", "-c", example, cwd=tmp_path, env=environment)
    scripts = blocks(ROOT / "docs/sdk.md", "python")
    assert len(scripts) == 2
    for script in scripts:
        await run(sys.executable, "-c", script, cwd=tmp_path, env=environment)


@pytest.mark.parametrize(
    "text", [text for page in PAGES for text in blocks(page, "yaml")], ids=lambda _: ""
)
def test_the_configurations_load(text, tmp_path):
    (path := tmp_path / "config.yaml").write_text(text)
    assert load_config(path).model_fields_set


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^-\w ]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
