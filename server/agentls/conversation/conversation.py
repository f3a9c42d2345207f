"""A stored conversation, loaded. Memory changes at once, and `commit` makes the change last."""

import asyncio
import re
import time
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from agentls.config.profile import Profile
from agentls.conversation import clearing
from agentls.conversation.account import Account
from agentls.conversation.approvals import Approvals
from agentls.conversation.audience import Audience
from agentls.conversation.change import Aside, Part
from agentls.conversation.entry import Entry
from agentls.conversation.history import History
from agentls.conversation.log import Log
from agentls.conversation.prompt import Prompt
from agentls.conversation.queue import Item, Queue
from agentls.conversation.records import Identity, Progress, Spec, TurnRecord, stored_path
from agentls.conversation.state import State
from agentls.conversation.store import agents, entries, state, turns
from agentls.models.types import Message
from agentls.store.database import Database, Write
from agentls_protocol import events
from agentls_protocol.agents import Options, TurnResult
from agentls_protocol.extensions import ClientHook, ClientTool
from agentls_protocol.usage import Caps, Context, Usage
from agentls_protocol.wire import Json, Mode, Preset

MAX_WARNINGS = 50
"""In one turn."""
MAX_CHANGED_FILES = 100
_DIFFED_FILE = re.compile(r"^--- (?:a/)?(.+)\n\+\+\+ (?:b/)?(.+)$", re.MULTILINE)


class Conversation:
    """Only its own methods, and those of its queue, approvals, state and account, change it."""

    queue: Queue
    approvals: Approvals
    state: State
    account: Account
    updated_at: float
    _spec: Spec
    _stored_spec: Spec
    _progress: Progress
    _archived: bool
    _version: int
    _history: History | None

    def __init__(self, db: Database, stored: agents.Stored, audience: Audience) -> None:
        self.id = stored.id
        self.workspace = stored_path(stored.workspace)
        self.workspace_uri = stored.workspace
        self.parent_id = stored.parent_id
        self.log = Log(db, self.id, stored.seq, self._publish)
        self.revision = 0
        """Moves whenever what its turns work with has to be resolved anew."""
        self._db = db
        self._audience = audience
        self._writable = False
        self._warned: set[str] = set()
        self._adopt(stored)

    @property
    def spec(self) -> Spec:
        return self._spec

    @property
    def progress(self) -> Progress:
        return self._progress

    @property
    def archived(self) -> bool:
        return self._archived

    @property
    def roots(self) -> list[Path]:
        return [stored_path(root) for root in self._spec.roots]

    @property
    def history(self) -> History:
        assert self._history, "only an open conversation has its history"
        return self._history

    @property
    def seconds(self) -> float:
        self.account.note_time()
        return self._progress.seconds

    # Loading and storing

    async def open(self, *, check: bool) -> None:
        """For changes, by the holder of its lease. `check`: another process may have made some."""
        if check or self.log.failure:
            await self.refresh()
        if self._history is None:
            await self.move_head(self._progress.head)
        self._writable = True

    def close(self) -> None:
        self._writable = False

    async def refresh(self) -> None:
        """Take in what another process has stored, and forget what could not be."""
        if await agents.version(self._db, self.id) != self._version or self.log.failure:
            stored = await agents.read(self._db, self.id)
            await self.log.catch_up(stored.seq)
            self._adopt(stored)

    def commit(self, *parts: Part) -> Awaitable[object]:
        """Store these with all that changed in memory, as one. A cancel does not stop it."""
        assert self._writable, "only an open conversation may change"
        if self.log.failure:
            raise self.log.failure
        self.account.note_time()
        told, writes = list[Json](), list[Write]()
        for part in parts:
            if isinstance(part, Aside):
                self.history.add("note", Message("user", part.text), part.turn_id, part.extra)
            elif isinstance(part, events.Event):
                told.append(part.to_json())
            else:
                writes.append(part)
        spec = None if self._spec is self._stored_spec else self._spec
        self._stored_spec, self.updated_at = self._spec, time.time()
        row = agents.Update(self._version, self.updated_at, self._archived, self._progress, spec)
        self._version += 1
        added = entries.add(self.id, self.history.take_unstored(), self.log.next_seq(len(told)))
        return asyncio.shield(self.log.append(told, agents.update(self.id, row), added, *writes))

    def announce(self) -> None:
        self._audience.changed()

    def warn(self, message: str, level: Literal["info", "warning"] = "warning") -> None:
        """A notice that comes once a turn, however often its cause does."""
        if message not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(message)
            notice = events.Notice(level=level, message=message, turn_id=self._progress.turn_id)
            self.log.append([notice.to_json()])

    # Settings

    async def rename(self, name: str) -> None:
        self._amend(name=name, named=True)
        await self._commit_and_announce()

    async def archive(self, archived: bool) -> None:
        self._archived = archived
        await self._commit_and_announce()

    async def configure(self, options: Options) -> None:
        self._reconfigure(options=options)
        await self._commit_and_announce(events.Configured(options=options))

    async def switch_mode(self, mode: Mode, note: str | None = None) -> None:
        """The `note` for the model is stored with it, as one."""
        self.drop_turn_mode()
        self._reconfigure(options=self._spec.options.model_copy(update={"mode": mode}))
        configured = events.Configured(options=self._spec.options)
        await (self.add_note(note, configured) if note else self.commit(configured))
        self.announce()

    async def change_policy(self, policy: Preset) -> None:
        self._reconfigure(policy=policy, preset=policy)
        await self._commit_and_announce()

    def drop_turn_mode(self) -> None:
        """A later choice outranks the one that the turn started with."""
        if (turn := self._progress.turn) and turn.options:
            rest = turn.options.model_dump(exclude_unset=True, exclude={"mode"})
            turn.options = Options.model_validate(rest)

    async def offer(self, tools: list[ClientTool] | None, hooks: list[ClientHook] | None) -> None:
        """None leaves the earlier ones."""
        given = {"tools": tools, "hooks": hooks}
        self._reconfigure(**{name: value for name, value in given.items() if value is not None})
        await self.commit()

    async def change_profile(
        self, profile: Profile, *parts: Part, options: Options | None = None, drafting: bool = False
    ) -> None:
        """From the next call on, under the ceilings that it has."""
        self._reconfigure(
            profile=profile.name,
            policy=None,
            profile_name=profile.name,
            preset=profile.policy,
            options=options or self._spec.options,
            draft=self._spec.draft or (self.id if drafting else None),
        )
        await self._commit_and_announce(*parts)

    def note_resolved(self, profile: str, preset: Preset, model: str, caps: Caps) -> None:
        """For lists and for descendants. This and the next three are stored by the next commit."""
        self._amend(profile_name=profile, preset=preset, model=model, caps=caps)

    def note_mode(self, mode: Mode) -> None:
        self._amend(mode=mode)

    def note_caps(self, caps: Caps) -> None:
        self._amend(caps=caps)

    def join_team(self, name: str) -> None:
        self._amend(member=self._spec.member or name)

    # Turns

    def begin_turn(
        self, record: TurnRecord, prompt: Prompt | None, model: str, *parts: Part
    ) -> Awaitable[object]:
        if prompt:
            record.prompt = prompt.headline
            self.history.add("prompt", prompt.message, record.turn_id, prompt.extra)
            if prompt.headline and not self._spec.named:
                self._amend(name=prompt.headline, named=True)
        self._progress.turn, self._archived = record, False
        self._warned.clear()
        started = events.TurnStarted(
            turn_id=record.turn_id,
            text=prompt.shown_text if prompt else "",
            attachments=prompt.names if prompt else None,
            parent_entry_id=record.base,
            model=model,
            agent_name=self._spec.name,
            parent_id=self.parent_id,
            trigger=record.trigger,
        )
        row = turns.add(record.turn_id, self.id, record.cause, self.log.next_seq(1))
        return self.commit(started, row, state.clear_turn(self._identity), *parts)

    def stand_in_turn(self, turn_id: str, notice: str) -> list[Part]:
        """For work outside any turn that is counted and undone like one. Commit the result."""
        row = turns.add(turn_id, self.id, None, self.log.next_seq(1))
        return [events.Notice(level="info", message=notice), row]

    def note_started(self, started: bool) -> None:
        """Whether the `agent_start` hooks have run, and the `agent_end` hooks not since."""
        self._progress.started = started

    def end_turn(self, result: TurnResult, *parts: Part) -> Awaitable[object]:
        self.account.count_time(False)
        self._open_turn.result = result
        self._warned.clear()
        return self.commit(*parts, events.TurnEnded(**dict(result)))

    def lose_turn(self, record: TurnRecord, failure: Exception | None) -> None:
        """Its end was not stored, so it is still open. Nothing more is stored after a `failure`."""
        self.account.count_time(False)
        self._progress.turn, record.result = record, None
        self.log.failure = failure or self.log.failure

    # The history

    async def add_note(
        self, text: str, *parts: Part, shown: str | None = None, extra: Json | None = None
    ) -> None:
        """Tell the model something between two rounds. Clients see `shown`, if that is given."""
        turn_id = self._open_turn.turn_id
        added = events.MessageAdded(turn_id=turn_id, kind="note", text=shown or text)
        await self.commit(Aside(text, turn_id, extra), added, *parts)

    async def add_queued(self, item: Item) -> None:
        prompt, turn_id = item.prompt, self._open_turn.turn_id
        self.history.add(item.kind, prompt.message, turn_id, prompt.extra)
        added = events.MessageAdded(
            turn_id=turn_id, kind=item.kind, text=prompt.shown_text, attachments=prompt.names
        )
        await self.commit(added, *self.queue.take_out([item]))

    async def add_reply(self, message: Message, model: str, usage: Usage, extra: Json) -> None:
        turn_id = self._open_turn.turn_id
        entry = self.history.add("response", message, turn_id, extra)
        ended = events.RequestEnded(
            turn_id=turn_id, model=model, usage=usage, entry_id=entry.id, context=self._measure()
        )
        await self.commit(ended)

    def note_context(self, window: int | None, overhead: int) -> None:
        """Of the model that is about to have its reply added."""
        self._progress.context = Context(tokens=self.history.tokens + overhead, window=window)
        self._progress.overhead = overhead

    async def add_unfinished_reply(self, text: str) -> None:
        self.history.add("response", Message("assistant", text), self._open_turn.turn_id)
        await self.commit()

    async def announce_call(self, call: events.ToolStarted) -> None:
        if announcement := self._announcement(call):
            await self.commit(*announcement)

    def begin_call(self, call: events.ToolStarted) -> Awaitable[object]:
        """From here on the call may have had an effect, so it never runs a second time."""
        if call.call_id not in (begun := self._open_turn.begun):
            begun.append(call.call_id)
        stale = self.approvals.withdraw("It is no longer needed.", call.call_id)
        return self.commit(*self._announcement(call), *stale)

    async def end_call(
        self, call: events.ToolStarted, result: Message, ended: events.ToolEnded, *parts: Part
    ) -> None:
        record = self._open_turn
        stale = self.approvals.withdraw("The call has ended.", call.call_id)
        announcement = self._announcement(call)
        extra: Json = {"status": ended.status}
        names = (name for pair in _DIFFED_FILE.findall(ended.diff or "") for name in pair)
        if changed := [name for name in dict.fromkeys(names) if name != "/dev/null"]:
            extra["changed"] = changed[:MAX_CHANGED_FILES]
        # A call that came through call_tool is answered under that name.
        asked = {one.id: one.name for one in self.history.open_calls()}
        result = replace(result, tool=asked.get(call.call_id, result.tool))
        self.history.add("result", result, record.turn_id, extra)
        for calls in (record.announced, record.begun):
            if call.call_id in calls:
                calls.remove(call.call_id)
        await self.commit(*announcement, *stale, ended, *parts)

    async def summarise(self, text: str, kept: Sequence[Entry], extra: Json) -> None:
        history, turn_id = self.history, self._progress.turn_id
        before = history.tokens
        history.summarise(text, kept, turn_id, extra)
        await self._compacted(before)

    async def clear_results(self, spared: int) -> None:
        """Of all but the last `spared` entries."""
        before, note = self.history.tokens, Message("user", clearing.NOTE)
        self.history.add("note", note, self._progress.turn_id, {"spared": spared})
        await self._compacted(before, cleared=True)

    async def move_head(self, head: int, carrying: Sequence[Entry] = ()) -> None:
        """Go to another branch, and add these to it. The next commit stores the move."""
        context = await entries.read_context(self._db, self.id, head)
        self._progress.head = head
        self._history = History(self._progress, context)
        for entry in carrying:
            self._history.add(entry.kind, entry.message, entry.turn_id, entry.extra)

    async def rewind(self, entry_id: int) -> None:
        await self.move_head(entry_id)
        self.history.close_round()
        self._progress.turn = None
        self._measure()
        await self._commit_and_announce(events.HistoryMoved(head=self._progress.head))

    @property
    def _identity(self) -> Identity:
        return Identity(self.id, self.workspace_uri)

    @property
    def _open_turn(self) -> TurnRecord:
        assert self._progress.open_turn, "no turn is open"
        return self._progress.open_turn

    async def _compacted(self, before: int, cleared: bool | None = None) -> None:
        self._measure()
        compacted = events.HistoryCompacted(
            turn_id=self._progress.turn_id,
            tokens_before=before,
            tokens_after=self.history.tokens,
            cleared=cleared,
        )
        await self._commit_and_announce(compacted)

    def _measure(self) -> Context | None:
        history, progress = self.history, self._progress
        if progress.context:
            tokens = history.counted or history.tokens + progress.overhead
            progress.context = Context(tokens=tokens, window=progress.context.window)
        return progress.context

    def _announcement(self, call: events.ToolStarted) -> list[Part]:
        if call.call_id in (announced := self._open_turn.announced):
            return []
        announced.append(call.call_id)
        return [call]

    def _amend(self, **changes: object) -> None:
        if any(getattr(self._spec, name) != value for name, value in changes.items()):
            self._spec = self._spec.model_copy(update=changes)

    def _reconfigure(self, **changes: object) -> None:
        self._spec = self._spec.model_copy(update=changes)
        self.revision += 1

    async def _commit_and_announce(self, *parts: Part) -> None:
        await self.commit(*parts)
        self.announce()

    def _adopt(self, stored: agents.Stored) -> None:
        db, owner, progress = self._db, self._identity, stored.progress
        self._spec = self._stored_spec = stored.spec
        self._progress = progress
        self._archived = stored.archived
        self._version = stored.version
        self._history = None
        self.updated_at = stored.updated_at
        self.queue = Queue(self.id, stored.queue, progress, self.commit)
        self.approvals = Approvals(db, owner, stored.pending, self.commit, self._audience)
        self.state = State(db, owner, progress, self.commit)
        self.account = Account(db, owner, progress, self.commit)

    def _publish(self, event: Json) -> None:
        if event["type"] == "approval.resolved":
            self.approvals.resolution_stored(event["approvalId"])
        self._audience.publish(event)
