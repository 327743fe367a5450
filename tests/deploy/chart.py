"""The chart, through the real Helm."""

import yaml

from deploy.generate import CHART
from tests.support.commands import run

NAMESPACE = "operators"
IMAGE = {"image": "registry.invalid/kubetempo:test"}


class Chart:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    async def helm(self, *arguments, values=None, status=0):
        if values is not None:
            (path := self.folder / "values.yaml").write_text(yaml.safe_dump(IMAGE | values))
            arguments = (*arguments, CHART, f"--values={path}")
        homes = {f"HELM_{name}_HOME": str(self.folder) for name in ("CACHE", "CONFIG", "DATA")}
        return await run(self.program, *arguments, f"-n={NAMESPACE}", env=homes, status=status)

    async def render(self, **values):
        """The objects, by KIND/NAME."""
        objects = yaml.load_all(await self.helm("template", values=values), yaml.CSafeLoader)
        return {f"{obj['kind']}/{obj['metadata']['name']}": obj for obj in objects if obj}

    async def install(self, cluster, *flags, status=0, **values):
        """Install or upgrade."""
        flags = ("--install", f"--kubeconfig={cluster.local.kubeconfig}", *flags)
        return await self.helm("upgrade", *flags, "kubetempo", values=values, status=status)

    async def uninstall(self, cluster):
        await self.helm("uninstall", "kubetempo", f"--kubeconfig={cluster.local.kubeconfig}")
