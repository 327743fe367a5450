"""Runs a program until it ends or is told to stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import Coroutine
from typing import Any, NoReturn

import uvloop

from kubetempo.problems import Problem

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_until_stopped(program: Coroutine[Any, Any, None]) -> NoReturn:
    """A stop signal cancels the program, once. Its first `Problem` is raised on its own."""

    async def main() -> None:
        task = asyncio.create_task(program)
        for number in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, _cancel_once, task)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    gc.set_threshold(20_000)  # a list makes many objects and no cycles, so look for those seldom
    try:
        uvloop.new_event_loop().run_until_complete(main())
    except* Problem as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
    sys.exit(0)


def _cancel_once(task: asyncio.Task[None]) -> None:
    if not task.cancelling():  # a second Ctrl-C must not cut the clean-up short
        task.cancel()
