"""What a long-running process no longer uses goes, without waiting for its heap to grow."""

import asyncio
import gc
import weakref

import trustme

from kubetempo.kube.access import tls_context
from kubetempo.rules import globs
from tests.support.waiting import eventually
from workers import memory


async def test_old_cycles_and_cached_patterns_go(monkeypatch):
    class Cycle:
        def __init__(self):
            self.itself = self

    cycle = Cycle()
    gc.collect()  # now it is among the oldest objects
    held = [weakref.ref(cycle), weakref.ref(globs._compile(("long-gone-*",)))]
    del cycle
    assert all(each() for each in held)
    monkeypatch.setattr(memory, "_SHORTEST_REST", 0)
    tidying = asyncio.create_task(memory.keep_tidy())
    await eventually(lambda: not any(each() for each in held), timeout=5)
    tidying.cancel()


def test_a_tls_context_is_shared_while_in_use_and_then_goes():
    given = (trustme.CA().cert_pem.bytes(), b"", b"", True)
    context = tls_context(*given)
    assert tls_context(*given) is context
    held = weakref.ref(context)
    del context
    assert held() is None
