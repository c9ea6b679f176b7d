"""Run coroutines from ordinary code, in a script or in Jupyter, whose own loop is busy."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_CLEAN_UP_SECONDS = 5
# They start only when needed. With Python's default of a few, a slow tool would use up the timeout of the next.
_MOST_THREADS = 4096
_this_thread = threading.local()


@cache
def _loop(depth: int) -> asyncio.AbstractEventLoop:
    """It lasts as long as the process, since a user's async client belongs to the loop that first used it."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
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


async def call_in_thread(function: Callable[[], Any], threads: Executor | None = None) -> Any:
    """What a user's function gives, whether it blocks or is async."""
    result = await asyncio.get_running_loop().run_in_executor(threads, _call, function)
    return await result if inspect.isawaitable(result) else result


def _call(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except StopIteration as error:  # a future cannot carry this one, and would never finish
        raise RuntimeError("the function ran out of answers (StopIteration)") from error
