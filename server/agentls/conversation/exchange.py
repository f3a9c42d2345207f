"""The export format, and its Markdown form. It carries a conversation and no authority."""

import base64
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from agentls.conversation.entry import Entry
from agentls.models.types import Attachment, Call, Message
from agentls.system.display import fenced
from agentls_protocol.control import EntryKind
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ToolStatus
from agentls_protocol.wire import Wire, explain

VERSION = 1
MAX_ENTRIES = 100_000
_HEADINGS = {"prompt": "User", "steer": "Steer", "follow_up": "Follow-up", "response": "Agent"}


def _base64(data: str) -> str:
    base64.b64decode(data, validate=True)
    return data


class _Header(Wire):
    format: Literal["agentls-export"]
    version: int


class _Call(Wire):
    id: str = Field(min_length=1)
    name: str
    arguments: str


class _Attachment(Wire):
    media_type: str = Field(pattern=r"^(image/[a-z]+|application/pdf)$")
    data: Annotated[str, AfterValidator(_base64)]
    name: str | None = None


class _Entry(Wire):
    kind: EntryKind
    turn: int | None = None
    """Entries of one turn share a number."""
    text: str
    attachments: list[_Attachment] = []
    calls: list[_Call] = []
    call_id: str | None = None
    status: ToolStatus | None = None
    kept: list[int] = []
    """For a summary: the entries, counted from 1, that the model is still sent."""
    pinned: list[tuple[str, str]] = []


class _Export(_Header):
    name: str = Field(default="Imported", min_length=1, max_length=200)
    profile: str = ""
    entries: list[_Entry] = Field(max_length=MAX_ENTRIES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Refuse what a provider would: a call without its result, or the reverse."""
        _check_pairs(list(enumerate(self.entries, 1)), whole=False)
        for number, entry in enumerate(self.entries, 1):
            if not entry.kept:
                continue
            if entry.kind != "summary" or not all(0 < kept < number for kept in entry.kept):
                raise ValueError(f"entry {number} keeps entries that it cannot have")
            _check_pairs([(kept, self.entries[kept - 1]) for kept in entry.kept], whole=True)
        return self


def _check_pairs(entries: list[tuple[int, _Entry]], *, whole: bool) -> None:
    waiting: set[str | None] = set()
    for number, entry in entries:
        if entry.kind == "result" and entry.call_id not in waiting:
            raise ValueError(f"entry {number} is the result of no call")
        if entry.kind != "result" and waiting:
            raise ValueError(f"a call before entry {number} has no result")
        ids = {call.id for call in entry.calls}
        if entry.calls and (entry.kind != "response" or len(ids) < len(entry.calls)):
            raise ValueError(f"entry {number} has calls that it cannot have")
        waiting = (waiting - {entry.call_id}) | ids
    if whole and waiting:
        raise ValueError("a summary keeps a call without its result")


def to_json(name: str, profile: str, branch: Sequence[Entry]) -> str:
    numbers = {entry.id: number for number, entry in enumerate(branch, 1)}
    turns = {turn: n for n, turn in enumerate(dict.fromkeys(e.turn_id for e in branch), 1) if turn}
    entries = [
        _Entry(
            kind=entry.kind,
            turn=turns.get(entry.turn_id or ""),
            text=entry.message.text,
            attachments=[
                _Attachment(media_type=a.media_type, data=a.data, name=a.name)
                for a in entry.message.attachments
            ],
            calls=[_Call(id=c.id, name=c.name, arguments=c.arguments) for c in entry.message.calls],
            call_id=entry.message.call_id,
            status=entry.extra.get("status"),
            kept=[numbers[kept] for kept in entry.extra.get("kept", ())],
            pinned=entry.extra.get("pinned", []),
        )
        for entry in branch
    ]
    export = _Export(
        format="agentls-export", version=VERSION, name=name, profile=profile, entries=entries
    )
    return export.model_dump_json(indent=1, exclude_defaults=True) + "\n"


def from_json(text: str) -> tuple[str, list[Entry]]:
    """The agent's name, and a branch whose ids count from 1."""
    text = text.removeprefix("\ufeff")
    try:
        if (version := _Header.model_validate_json(text).version) != VERSION:
            message = f"This export has version {version}. Upgrade agentls to import it."
            raise AgentlsError("version_mismatch", message)
        export = _Export.model_validate_json(text)
    except ValidationError as error:
        message = f"This is not an agentls export: {explain(error)}"
        raise AgentlsError("invalid_params", message) from None
    branch: list[Entry] = []
    tools: dict[str | None, str] = {}
    for number, entry in enumerate(export.entries, 1):
        tools |= {call.id: call.name for call in entry.calls}
        result = entry.kind == "result"
        message_of = Message(
            "tool" if result else "assistant" if entry.kind == "response" else "user",
            entry.text,
            tuple(Attachment(a.media_type, a.data, a.name) for a in entry.attachments),
            tuple(Call(call.id, call.name, call.arguments) for call in entry.calls),
            call_id=entry.call_id if result else None,
            tool=tools[entry.call_id] if result else None,
            is_error=entry.status not in (None, "ok"),
        )
        extra = {"status": entry.status, "kept": entry.kept, "pinned": entry.pinned}
        turn = None if entry.turn is None else str(entry.turn)
        kept = {key: value for key, value in extra.items() if value}
        branch.append(Entry(number, number - 1, turn, entry.kind, message_of, kept))
    return export.name, branch


def to_markdown(name: str, branch: Sequence[Entry]) -> str:
    parts = [f"# {name}"]
    for entry in branch:
        message = entry.message
        if entry.kind == "result":
            parts += [f"Result of {message.tool}:", fenced(message.text)]
            continue
        parts += [f"## {_HEADINGS.get(entry.kind, entry.kind.title())}", message.text]
        parts += [f"Attached: {one.name or one.media_type}" for one in message.attachments]
        for call in message.calls:
            parts += [f"Call of {call.name}:", fenced(call.arguments)]
    return "\n\n".join(filter(None, parts)) + "\n"
