"""A Python function as a hook, found by its entry point."""

import asyncio
import inspect
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache

from agentls.hooks.reply import HookFailed, parse_reply
from agentls_protocol.extensions import HookCall, HookReply

GROUP = "agentls.hooks"

log = logging.getLogger(__name__)


async def run_plugin(name: str, call: HookCall) -> HookReply:
    own = call.model_copy(deep=True)
    try:
        value = await _in_own_thread(lambda: _load(name)(own))
        if inspect.isawaitable(value):
            value = await value
    except HookFailed:
        raise
    except (Exception, SystemExit) as error:
        log.warning("The plugin %s failed", name, exc_info=True)
        raise _raised(error) from None
    return parse_reply(value)


def _raised(error: BaseException) -> HookFailed:
    return HookFailed(f"raised {type(error).__name__}: {str(error)[:2000]}")


@cache
def _load(name: str) -> Callable[[HookCall], object]:
    from importlib.metadata import entry_points

    installed = entry_points(group=GROUP)
    if name not in installed.names:
        known = ", ".join(sorted(installed.names)) or "none"
        raise HookFailed(f"is not installed beside agentls. The plugins there are: {known}")
    function: Callable[[HookCall], object] = installed[name].load()
    return function


def _in_own_thread(function: Callable[[], object]) -> asyncio.Future[object]:
    """A plugin that hangs must hold up neither the shared threads nor the daemon's exit."""
    future: Future[object] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                # The event loop gives some exceptions a meaning of their own.
                plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
                future.set_exception(error if plain else _raised(error))

    threading.Thread(target=work, name="hook", daemon=True).start()
    return asyncio.wrap_future(future)
