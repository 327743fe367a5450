"""Stands in for a node: makes a workload's Pod on the API server, and runs it as a process.

The arguments, the environment, the files and the token are the Pod's own. Only the mount paths
and the admin port are moved, and the token comes in a kubeconfig.
"""

import base64
import os
import re

import yaml

from tests.support.cluster import unique
from tests.support.commands import KUBETEMPO
from workers.local.controller import LocalController
from workers.local.processes import LOOPBACK, free_port, spawn


class Kubelet:
    def __init__(self, namespace, folder, programs, stack):
        self.namespace, self.folder, self.programs, self.stack = namespace, folder, programs, stack

    async def admit(self, kind, name):
        template = (await self.namespace.get(kind, name))["spec"]["template"]
        return await self.namespace.create("Pod", unique(name), **template)

    async def start(self, pod):
        """Start the container, or start it again. `ready` waits for it."""
        (container,) = pod["spec"]["containers"]
        root = self.folder / pod["metadata"]["name"]
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
        mounted = re.compile(rf"(?<![\w/])(?=({'|'.join(mounts)})\b)")
        for path, volume in mounts.items():
            (folder := root / path[1:]).mkdir(parents=True, exist_ok=True)
            for name, text in (await self._files(volume)).items():
                (folder / name).write_text(mounted.sub(str(root), text))
        (root / "kubeconfig").write_text(yaml.safe_dump(await self._kubeconfig(pod)))
        environment = {
            variable["name"]: mounted.sub(str(root), await self._value(variable, pod))
            for variable in container["env"]
        } | {
            "PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": "/proc/no-home",  # not even root can make a folder there
            "KUBECONFIG": str(root / "kubeconfig"),
        }
        (admin,) = (port["containerPort"] for port in container["ports"] if port["name"] == "admin")
        address = f"{LOOPBACK}:{free_port()}"
        arguments = [
            mounted.sub(str(root), argument).replace(f"=:{admin}", f"={address}")
            for argument in container["args"]
        ]
        started = spawn([KUBETEMPO, *arguments], root / "log", env=environment)
        return LocalController(await self.stack.enter_async_context(started), f"http://{address}")

    async def ready(self, pod, running):
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            path = pod["spec"]["containers"][0][probe]["httpGet"]["path"]
            await running.process.wait_until(lambda path=path: running.get(path))

    async def behind(self, service):
        """The names of the pods that a Service selects."""
        selector = (await self.namespace.get("Service", service))["spec"]["selector"]
        labels = ",".join(f"{key}={value}" for key, value in selector.items())
        return (
            (await self._kubectl("get", "pods", "-l", labels, "-o=name"))
            .replace("pod/", "")
            .split()
        )

    async def _files(self, volume):
        if source := volume.get("configMap"):
            return (await self.namespace.get("ConfigMap", source["name"]))["data"]
        if source := volume.get("secret"):
            data = await self._secret(source["secretName"])
            return {item["path"]: data[item["key"]] for item in source.get("items", ())} or data
        return {}

    async def _value(self, variable, pod):
        match variable.get("valueFrom"):
            case {"secretKeyRef": {"name": name, "key": key}}:
                return (await self._secret(name))[key]
            case {"fieldRef": {"fieldPath": "metadata.name"}}:
                return pod["metadata"]["name"]
        return variable["value"]

    async def _secret(self, name):
        data = (await self.namespace.get("Secret", name))["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    async def _kubeconfig(self, pod):
        bound = ("--bound-object-kind=Pod", f"--bound-object-name={pod['metadata']['name']}")
        token = await self._kubectl("create", "token", pod["spec"]["serviceAccountName"], *bound)
        return self.namespace.cluster.local.kubeconfig_for(token.strip(), self.namespace.name)

    async def _kubectl(self, *arguments):
        return await self.namespace.cluster.kubectl("-n", self.namespace.name, *arguments)
