import asyncio
import inspect
import time


async def eventually(check, timeout=45):
    """Poll `check` until it gives something truthy without a failed assertion, and return that."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            result = await result if inspect.isawaitable(result) else result
            assert result, f"still {result!r}"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.02)
