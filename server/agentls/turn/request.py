"""One model request: what is sent, what is streamed back, and what is done when it fails."""

import asyncio
import json
from collections.abc import Awaitable

from agentls.conversation.history import text_tokens
from agentls.models.errors import is_outage
from agentls.models.family import family_of
from agentls.models.model import Model
from agentls.models.types import Message, Reply, Request
from agentls.turn.hooking import has_hook, run_hooks
from agentls.turn.limits import check_limits
from agentls.turn.meter import Meter
from agentls.turn.patience import Patience
from agentls.turn.prompt.attachments import leave_out_attachments, messages_to_send
from agentls.turn.prompt.compaction import make_room, overflow_error
from agentls.turn.prompt.preamble import Preamble, settle_preamble
from agentls.turn.prompt.thoughts import refuses_thoughts, without_outdated_thoughts
from agentls.turn.step import Step, Steps
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import RequestRetried
from agentls_protocol.usage import Usage
from agentls_protocol.wire import ErrorInfo, Json

MAX_OVERFLOWS = 3
MAX_CHARS_PER_TOKEN = 5
"""Prose and code take fewer, so a message that is longer than this allows for cannot fit."""


class _Stream(Meter):
    def __init__(self, turn: Turn, model: str, *, withheld: bool = False) -> None:
        """Text that is `withheld` is neither shown nor stored."""
        super().__init__(turn, model)
        self._withheld = withheld
        self._delta = turn.conversation.log.delta
        self._patience = Patience(turn, model)

    async def ask(self, model: Model, request: Request) -> Reply:
        with self._patience.watching():
            return await super().ask(model, request)

    def text(self, delta: str) -> Awaitable[None] | None:
        self._patience.renew()
        if self._withheld:
            self._turn.show("Writing")
            return None
        stored = self._delta("text.delta", self._turn.id, delta)
        self._turn.streamed.append(delta)
        return self._begin_writing(stored) if len(self._turn.streamed) == 1 else None

    async def _begin_writing(self, stored: Awaitable[object] | None) -> None:
        # Parsing on would keep the interpreter from the store's thread, and the first words unseen.
        if stored:
            await asyncio.shield(stored)
        self._turn.show("Writing")

    def reasoning(self, delta: str) -> None:
        self._patience.renew()
        self._delta("reasoning.delta", self._turn.id, delta)

    async def retry(self, attempt: int, delay: float, error: AgentlsError) -> None:
        turn = self._turn
        turn.streamed.clear()
        self._patience.renew(delay)
        await super().retry(attempt, delay, error)
        why = ErrorInfo(kind=error.kind, message=error.message)
        await turn.conversation.commit(
            RequestRetried(
                turn_id=turn.id, attempt=attempt, delay=delay, model=self._model, error=why
            )
        )
        turn.show(f"Retrying {self._model}")


async def ask_model(turn: Turn, steps: Steps) -> None:
    """Adds the model's reply to the history."""
    last = turn.conversation.history.last
    hooked = await run_hooks(turn, "before_request", text=last.message.text if last else "")
    if hooked.deny:
        raise AgentlsError("denied", f"A hook refused the model request: {hooked.deny}")
    if hooked.result is not None:
        reply = Reply(Message("assistant", hooked.result), Usage())
        await _keep(turn, "hook", reply, {}, shown=False)
        return
    # A hook that may replace the reply sees it before anybody else.
    withheld = has_hook(turn, "after_request")
    overflows, afresh = 0, False
    while True:
        step = await steps.next()
        model = step.model
        _refuse_oversized(turn, model)
        preamble = await settle_preamble(turn, step, afresh=afresh)
        try:
            if await _made_room(turn, model, preamble):
                preamble = await settle_preamble(turn, step, afresh=afresh)
            request = _build(turn, step, preamble)
            turn.show("Thinking")
            reply = await _Stream(turn, model.name, withheld=withheld).ask(model, request)
            break
        except AgentlsError as error:
            if step.live and step.live is not (await steps.setup()).live:
                continue  # The live conversation has ended, and the text model takes over.
            if error.kind == "context_overflow":
                overflows += 1
                await _shrink(turn, model, preamble, error, overflows)
            elif not afresh and refuses_thoughts(error):
                afresh = True
            elif leave_out_attachments(turn, error):
                await _Stream(turn, model.name).retry(1, 0, error)
            else:
                await _fall_back(turn, model, error)
    extra = preamble.as_extra()
    # A provider that runs tools itself adds up the requests that it makes meanwhile.
    if not request.features:
        extra["counted"] = reply.usage.input_tokens
    turn.conversation.note_context(model.context_window, _overhead(preamble))
    await _keep(turn, model.name, reply, extra, shown=not withheld)


def _build(turn: Turn, step: Step, preamble: Preamble) -> Request:
    options, profile = step.options, step.profile
    wanted = profile.features if options.features is None else options.features
    messages = messages_to_send(turn)
    if family_of(step.reader.name) == "claude":
        messages = without_outdated_thoughts(messages, turn.conversation.history.entries, preamble)
    return Request(
        instructions=preamble.instructions,
        messages=messages,
        tools=preamble.tools,
        settings=profile.model_settings | (options.model_settings or {}),
        effort=options.effort or profile.effort,
        features=step.policy.features(wanted),
        cache_key=turn.conversation.id,
        has_fallback=turn.setup.fallback_model not in (None, step.model.name),
    )


def _overhead(preamble: Preamble) -> int:
    tools = [(tool.name, tool.description, tool.parameters) for tool in preamble.tools]
    compact = json.dumps(tools, ensure_ascii=False, separators=(",", ":"))
    return text_tokens(preamble.instructions) + text_tokens(compact)


def _refuse_oversized(turn: Turn, model: Model) -> None:
    """Before a summary is paid for, which could not make room for it."""
    window = model.context_window
    for entry in turn.conversation.history.unanswered(turn.id):
        if window and (size := len(entry.message.text)) > window * MAX_CHARS_PER_TOKEN:
            raise AgentlsError(
                "context_overflow",
                f"The latest message has {size:,} characters, and {model.name} takes {window:,} "
                "tokens in all. It was not sent. Send less at once, or put it in a file to search.",
            )


async def _made_room(turn: Turn, model: Model, preamble: Preamble) -> bool:
    """If the request would fill its share of the context window."""
    history, overhead = turn.conversation.history, _overhead(preamble)
    room = int((model.context_window or 0) * turn.setup.profile.compaction.at)
    if not room or (history.counted or history.tokens + overhead) <= room:
        return False
    if not await make_room(turn, min(room - overhead, history.tokens)):
        return False
    await check_limits(turn)
    return True


async def _shrink(
    turn: Turn, model: Model, preamble: Preamble, error: AgentlsError, overflows: int
) -> None:
    history, overhead = turn.conversation.history, _overhead(preamble)
    if overflows > MAX_OVERFLOWS or not await make_room(turn, history.tokens // 2):
        raise overflow_error(turn, overhead, error)
    await _Stream(turn, model.name).retry(overflows, 0, error)


async def _fall_back(turn: Turn, model: Model, error: AgentlsError) -> None:
    fallback = turn.setup.fallback_model
    if turn.on_fallback or fallback in (None, model.name) or not is_outage(error):
        raise error
    assert fallback
    turn.on_fallback = True
    await _Stream(turn, fallback).retry(1, 0, error)


async def _keep(turn: Turn, model: str, reply: Reply, extra: Json, *, shown: bool) -> None:
    conversation, message = turn.conversation, reply.message
    if has_hook(turn, "after_request"):
        hooked = await run_hooks(turn, "after_request", text=message.text)
        if hooked.result is not None:
            message = message.with_text(hooked.result)
    if not shown and message.text:
        conversation.log.delta("text.delta", turn.id, message.text)
    extra = extra | {"cutOff": reply.cut_off, "cutCalls": list(reply.cut_calls)}
    turn.streamed.clear()
    await conversation.add_reply(message, model, reply.usage, {k: v for k, v in extra.items() if v})
