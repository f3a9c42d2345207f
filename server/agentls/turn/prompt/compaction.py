"""Makes room in the context: clears old tool output, or else summarises. All stays stored."""

from collections.abc import Sequence

from agentls.conversation.clearing import cleared
from agentls.conversation.entry import Entry
from agentls.conversation.history import BYTES_PER_TOKEN, message_tokens, text_tokens
from agentls.models.types import Message, Request
from agentls.turn.hooking import run_hooks
from agentls.turn.limits import check_limits, check_price
from agentls.turn.meter import Meter
from agentls.turn.prompt.preamble import holder
from agentls.turn.prompt.wording import text as wording
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

MIN_TOKENS = 150
"""A shorter stretch is not worth a summary."""
MAX_TRIES = 4
MAX_PINNED = 200
MAX_PINNED_REQUESTS = 8
MIN_CLIPPED_CHARS = 200
MAX_FILES_NAMED = 100
CLEARED_SHARE = 0.6
"""Clearing forfeits the cache, so it must leave no more than this share of the room in use."""
_OPENING = (
    "The conversation so far was summarised to save room. The user's own words follow, the oldest "
    "first. Earlier requests may be finished; the summary says which one is live."
)


async def make_room(turn: Turn, room: int) -> bool:
    """False if there is nothing to clear or summarise."""
    entries = turn.conversation.history.entries
    # The model has not seen the results of its last round yet.
    reply = max((n for n, entry in enumerate(entries) if entry.kind == "response"), default=0)
    spared = len(entries) - min(_tail_start(entries, room // 4), reply)
    left = sum(message_tokens(entry.message) for entry in cleared(entries, spared))
    if left >= room * CLEARED_SHARE:
        return await compact(turn, room)
    await turn.conversation.clear_results(spared)
    return True


async def compact(turn: Turn, room: int) -> bool:
    """Bring the history well under `room` tokens. False if there is nothing to summarise."""
    history = turn.conversation.history
    start = _tail_start(history.entries, room // 4)
    older, kept = history.entries[:start], history.entries[start:]
    if sum(message_tokens(entry.message) for entry in older) < MIN_TOKENS:
        return False
    turn.show("Compacting the history")
    share = _chars(max(room // 4, MIN_TOKENS))
    summary = await _summarise(turn, older, share)
    hooked = await run_hooks(turn, "compaction", text=summary)
    pinned = _pinned(older, turn.id, share)
    changed = _changed_files(older)
    parts = [
        _OPENING,
        *(f"<user>\n{words}\n</user>" for _, words in pinned),
        f"The summary:\n{_clip(hooked.result or summary, share)}",
        *[_clip(await recap(), share) for recap in turn.setup.recaps],
        _clip(f"Files changed so far: {', '.join(changed)}", share) if changed else "",
    ]
    extra: Json = {"pinned": pinned, "changed": changed}
    if stored := holder(history.entries):
        extra["preamble"] = stored.extra["preamble"]
    await turn.conversation.summarise("\n\n".join(filter(None, parts)), kept, extra)
    return True


async def halve(turn: Turn) -> None:
    tokens = turn.conversation.history.tokens
    await compact(turn, min(tokens, (await turn.model()).context_window or tokens) // 2)


def overflow_error(turn: Turn, overhead: int, error: AgentlsError) -> AgentlsError:
    history = turn.conversation.history
    if overhead >= history.tokens:
        cause = (
            f"The system prompt and tools alone take about {overhead:,} tokens. "
            "Shorten the instructions or AGENTS.md, or offer fewer tools."
        )
    else:
        cause = f"The latest message leaves about {history.tokens:,} tokens. Send less at once."
    return AgentlsError(
        "context_overflow",
        f"The request does not fit the model's context, and a summary cannot help. {cause} "
        f"({error.message})",
    )


def _tail_start(entries: Sequence[Entry], room: int) -> int:
    """Where the part that is kept begins. It never parts a call from its result."""
    start, tokens, unanswered = len(entries), 0, True
    for index in range(len(entries) - 1, -1, -1):
        entry = entries[index]
        tokens += message_tokens(entry.message)
        # What the user has only just said is kept whatever its size, but for an earlier prompt.
        unanswered &= entry.message.role == "user" and entry.turn_id == entries[-1].turn_id
        if entry.kind == "summary" or (tokens > room and not unanswered):
            break
        if entry.kind != "result":
            start = index
    return start


def _changed_files(older: Sequence[Entry]) -> list[str]:
    latest = dict.fromkeys(name for e in reversed(older) for name in e.extra.get("changed", ()))
    return list(latest)[:MAX_FILES_NAMED]


def _pinned(older: Sequence[Entry], turn_id: str, chars: int) -> list[tuple[str, str]]:
    """The latest requests, since "Yes, do it" means nothing alone, the first, and the steers."""
    said: list[tuple[str, str]] = []
    for entry in older:
        if entry.kind == "summary":
            said += [(label, words) for label, words in entry.extra.get("pinned", ())]
        elif entry.kind in ("prompt", "follow_up"):
            said.append((entry.turn_id or "" if said else "first", _words(entry)))
        elif entry.kind == "steer":
            said.append(("steer", _words(entry)))
    sizes = [min(len(words), chars // 4) + len("<user></user>") for _, words in said]
    chosen = {n for n, (label, _) in enumerate(said) if label in ("first", turn_id)}
    left = chars - sum(sizes[n] for n in chosen)
    others = [n for n in reversed(range(len(said))) if n not in chosen]
    requests = [n for n in others if said[n][0] != "steer"][:MAX_PINNED_REQUESTS]
    steers = [n for n in others if said[n][0] == "steer"][:MAX_PINNED]
    for wanted, reserve in ((requests, chars // 5 if steers else 0), (steers, 0)):
        for n in wanted:
            if left - sizes[n] < reserve:
                break
            left -= sizes[n]
            chosen.add(n)
    texts = _fit([said[n][1] for n in sorted(chosen)], chars)
    return [(said[n][0], text) for n, text in zip(sorted(chosen), texts, strict=True)]


async def _summarise(turn: Turn, older: Sequence[Entry], chars: int) -> str:
    name = turn.setup.profile.compaction.model
    await check_price(turn, name)
    await check_limits(turn)
    model = await turn.model(name)
    task = wording("summary").format(words=min(max(chars // 8, 50), 1500))
    texts = [_render(entry) for entry in older]
    size = sum(map(len, texts))
    if model.context_window:
        # Text that is not ASCII takes more tokens for its length.
        density = size / max(sum(map(text_tokens, texts)), 1)
        size = min(size, int(model.context_window * 0.7 * density))
    for tries_left in reversed(range(MAX_TRIES)):
        most = max(size // MIN_CLIPPED_CHARS, 2)
        chosen = texts if len(texts) <= most else [texts[0], *texts[1 - most :]]
        transcript = "\n\n".join(_fit(chosen, size))
        try:
            request = Request(task, [Message("user", transcript)], settings={"cache": False})
            reply = await Meter(turn, model.name).ask(model, request)
            break
        except AgentlsError as error:
            if error.kind != "context_overflow" or not tries_left:
                raise
            size //= 2
    if not reply.message.text.strip():
        raise AgentlsError("provider_error", f"{model.name} wrote no summary of the history.")
    return reply.message.text


def _render(entry: Entry) -> str:
    message = entry.message
    calls = "".join(f"\n[calls {call.name} {call.arguments}]" for call in message.calls)
    return f"{message.tool or message.role}: {_words(entry)}{calls}"


def _words(entry: Entry) -> str:
    """An image or a PDF cannot be summarised, but the model should know that there was one."""
    message = entry.message
    names = (f"\n[attached: {one.name or one.media_type}]" for one in message.attachments)
    return message.text + "".join(names)


def _fit(texts: Sequence[str], chars: int) -> list[str]:
    """Clip the longest texts alike, until all fit."""
    most = chars
    for done, length in enumerate(sorted(map(len, texts))):
        most = max(chars // (len(texts) - done), MIN_CLIPPED_CHARS)
        if length > most:
            break
        chars -= length
    return [_clip(text, most) for text in texts]


def _clip(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[: chars * 2 // 3]} […] {text[-chars // 3 :]}"


def _chars(tokens: int) -> int:
    return int(tokens * BYTES_PER_TOKEN)
