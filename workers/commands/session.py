"""What one command works with. The cluster and Temporal are each reached only if it needs them."""

import gc
import sys
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import uvloop

from kubetempo.config import Config, find_config, load_config
from kubetempo.kube.client import Client
from kubetempo.kube.home import HomeOptions, connect_home
from kubetempo.problems import Problem
from workers.commands.output import warn
from workers.options import Exit, Output

if TYPE_CHECKING:
    from kubetempo.client import Client as Workflows


@dataclass
class Session:
    home_options: HomeOptions
    namespace: str | None = None
    all_namespaces: bool = False
    output: Output = Output.TEXT
    config_file: Path | None = None
    temporal_address: str | None = None
    ui: str | None = None
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    _home: Client | None = None

    def run(self, command: Awaitable[Exit]) -> NoReturn:
        """Ctrl-C is left to Typer, which exits with 130."""

        async def main() -> Exit:
            async with self.stack:
                return await command

        gc.freeze()
        try:
            status = uvloop.run(main())
        except* Problem as group:
            warn(str(_first(group)))
            status = Exit.ERROR
        except* BrokenPipeError as group:  # as after `| head`; Typer knows it only by itself
            raise _first(group) from None
        sys.exit(status)

    def config(self) -> Config:
        return load_config(find_config(self.config_file))

    async def home(self) -> Client:
        if self._home is None:
            self._home = await self.stack.enter_async_context(connect_home(self.home_options))
        return self._home

    async def workflows(self) -> "Workflows":
        from kubetempo import client  # `plan` does without Temporal's client

        cluster = None
        named = client.temporal_settings(self.temporal_address).get("target_host")
        if not named and self.home_options.is_set_up:
            cluster = (await (await self.home()).transport.access()).server
        return await client.Client.connect(self.temporal_address, cluster=cluster, ui=self.ui)

    async def own_namespace(self) -> str:
        """Where an object is that is named without a namespace."""
        if self.namespace or not self.home_options.is_set_up:
            return self.namespace or "default"
        return (await self.home()).namespace

    async def scope(self) -> str:
        """The namespace to list, or none for all. A context that chose none means all."""
        if self.all_namespaces:
            return ""
        own = await self.own_namespace()
        return own if self.namespace or own != "default" else ""


def within(namespace: str) -> str:
    return f"in namespace {namespace}" if namespace else "across the cluster"


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
