"""Run coroutines from ordinary code, in a script or in Jupyter, whose own loop is busy."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_CLEAN_UP_SECONDS = 5
_this_thread = threading.local()


@cache
def _loop(depth: int) -> asyncio.AbstractEventLoop:
    """It lasts as long as the process, since a user's async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    loop.call_soon(setattr, _this_thread, "depth", depth + 1)  # code on this loop must wait on another
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loop.cache_clear)


def run_blocking(awaitable: Awaitable[T]) -> T:
    """An interrupt cancels it, and lets it clean up."""
    finished = threading.Event()

    async def main() -> T | SystemExit | KeyboardInterrupt:
        try:
            return await awaitable
        except (SystemExit, KeyboardInterrupt) as leaving:  # raised here, it would end the loop for good
            return leaving
        finally:
            finished.set()

    future = asyncio.run_coroutine_threadsafe(main(), _loop(getattr(_this_thread, "depth", 0)))
    try:
        while not finished.wait(0.1):  # an endless wait cannot be interrupted on Windows
            pass
    except BaseException:
        future.cancel()
        finished.wait(_CLEAN_UP_SECONDS)
        raise
    result = future.result()
    if isinstance(result, SystemExit | KeyboardInterrupt):
        raise result
    return result
