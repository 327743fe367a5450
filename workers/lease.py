"""Elects the one active watcher with a Lease."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NoReturn

import structlog

from kubetempo.api.objects import Kind, version_of
from kubetempo.kube.client import Client
from kubetempo.manifests import NAME
from kubetempo.problems import Problem

log = structlog.get_logger(__name__)

LEASE = Kind("coordination.k8s.io/v1", "Lease")
ACTIVE_LABEL = "kubetempo.dev/active"
_DURATION = 12
_RENEW_DEADLINE = 8  # shorter than the duration, so a leader stops before another can start
_INTERVAL = 1.5
_ATTEMPT_SECONDS = 3  # so that one lost request does not cost the Lease


async def label_own_pod(home: Client, *, active: bool) -> None:
    """Lets a Service select the active watcher. An unready standby would hold up a rollout."""
    if pod := os.environ.get("KUBETEMPO_POD"):
        place = await home.place(Kind("v1", "Pod"), home.namespace, pod)
        await place.merge({"metadata": {"labels": {ACTIVE_LABEL: "true" if active else None}}})


def _abdicate() -> NoReturn:
    """With no clean stop, during which exports would go on and might undo a successor's."""
    log.error("the Lease could not be renewed, so this watcher stops")
    os._exit(1)


class Lease:
    def __init__(self, home: Client, namespace: str) -> None:
        self._home = home
        self._namespace = namespace
        self._identity = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self._version = ""
        self._observed_at = 0.0

    async def lead(self, work: Callable[[], Awaitable[None]]) -> None:
        """Wait for the Lease, then work. Losing it ends the process."""
        log.info("waiting for the Lease", lease=f"{self._namespace}/{NAME}")
        asked_at = (loop := asyncio.get_running_loop()).time()
        while not await self._try_to_hold():
            await asyncio.sleep(_INTERVAL)
            asked_at = loop.time()
        log.info("this watcher is the active one")
        renewing = asyncio.create_task(self._renew(asked_at))  # through a clean stop too
        try:
            await work()
        finally:
            renewing.cancel()
            await self._release()

    async def _renew(self, asked_at: float) -> None:
        loop = asyncio.get_running_loop()
        deadline = loop.call_at(asked_at + _RENEW_DEADLINE, _abdicate)
        try:
            while True:
                await asyncio.sleep(_INTERVAL)
                asked_at = loop.time()
                if await self._try_to_hold():
                    deadline.cancel()
                    deadline = loop.call_at(asked_at + _RENEW_DEADLINE, _abdicate)
        except asyncio.CancelledError:
            deadline.cancel()
            raise

    async def _try_to_hold(self) -> bool:
        try:
            async with asyncio.timeout(_ATTEMPT_SECONDS):
                return await self._hold()
        except TimeoutError:
            log.warning("cannot hold the Lease", cause="the API server did not answer in time")
        except Problem as problem:
            if problem.reason != "Conflict":
                log.warning("cannot hold the Lease", cause=problem.message)
        return False

    async def _hold(self) -> bool:
        place = await self._home.place(LEASE, self._namespace, NAME)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": _DURATION,
            "renewTime": now,
        }
        if (lease := await place.get()) is None:
            body = {"metadata": {"name": NAME}, "spec": spec}
            self._version = version_of(
                await self._home.create(place.resource, self._namespace, body)
            )
            return True
        if version_of(lease) != self._version:  # timed by our own clock: the holder's may differ
            self._version, self._observed_at = version_of(lease), time.monotonic()
        holder = lease.get("spec", {}).get("holderIdentity")
        if holder and holder != self._identity and time.monotonic() - self._observed_at < _DURATION:
            return False
        patch = {"metadata": {"resourceVersion": self._version}, "spec": spec}
        self._version = version_of(await place.merge(patch))
        return True

    async def _release(self) -> None:
        """Spare the next watcher the wait."""
        with suppress(Problem, TimeoutError):
            async with asyncio.timeout(2):
                place = await self._home.place(LEASE, self._namespace, NAME)
                lease = await place.get()
                if lease and lease["spec"].get("holderIdentity") == self._identity:
                    metadata = {"resourceVersion": version_of(lease)}
                    await place.merge({"metadata": metadata, "spec": {"holderIdentity": None}})
