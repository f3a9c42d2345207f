"""Being asked to end."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterable

if sys.platform == "win32":
    ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
else:
    ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def handle(numbers: Iterable[int], callback: Callable[[int], object]) -> None:
    """From now on the running loop calls back with the signal's number."""
    loop = asyncio.get_running_loop()
    for number in numbers:
        if sys.platform == "win32":
            signal.signal(number, lambda got, _: loop.call_soon_threadsafe(callback, got))
        else:
            loop.add_signal_handler(number, callback, number)


def release(numbers: Iterable[int]) -> None:
    """Give the signals their usual effect again."""
    for number in numbers:
        if sys.platform == "win32":
            interrupts = number == signal.SIGINT
            signal.signal(number, signal.default_int_handler if interrupts else signal.SIG_DFL)
        else:
            asyncio.get_running_loop().remove_signal_handler(number)
