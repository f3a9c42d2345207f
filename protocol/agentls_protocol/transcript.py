"""Folds one agent's events into the items of a conversation.

The editors have folds of their own. All three pass the cases in `protocol/transcript-cases.json`.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from agentls_protocol import events

MAX_LIVE_OUTPUT = 32 * 1024
_ITEMS = (
    *(events.TurnStarted, events.TurnEnded, events.MessageAdded, events.Notice),
    *(events.RequestRetried, events.HistoryCompacted, events.ChildStarted, events.Transferred),
    *(events.FindingsReported, events.MailSent),
)


@dataclass(eq=False)
class Prose:
    kind: Literal["text", "reasoning"]
    parts: list[str] = field(default_factory=list)
    open: bool = True
    """No `request.ended` has closed it, so a retry makes it void."""

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(eq=False)
class Call:
    start: events.ToolStarted
    live: str = ""
    """The end of its output, while it runs."""
    waiting: str | None = None
    """The approval that holds it."""
    end: events.ToolEnded | None = None

    @property
    def plan(self) -> list[tuple[str, str]]:
        """The steps of an `update_plan` with their statuses. The model wrote the arguments."""
        steps = self.start.args.get("plan") if self.start.tool == "update_plan" else None
        return [
            (str(step.get("step", "")), str(step.get("status", "")))
            for step in (steps if isinstance(steps, list) else ())
            if isinstance(step, dict)
        ]


Item = Prose | Call | events.Event
"""An event that only adds something is its own item."""


class Transcript:
    def __init__(self, keep: int | None = None) -> None:
        """With `keep`, only so many of the latest items stay."""
        self.items: deque[Item] = deque(maxlen=keep)
        self.running: dict[str, Call] = {}
        """By id, the calls that have not ended."""
        self.plan: list[tuple[str, str]] = []
        """The checklist of the latest turn."""
        self._open: list[Prose] = []

    def apply(self, event: events.Event) -> Item | None:
        """Returns the item that the event made or changed."""
        match event:
            case events.TextDelta():
                return self._extend("text", event.text)
            case events.ReasoningDelta():
                return self._extend("reasoning", event.text)
            case events.ToolStarted():
                # A call that is planned again after a restart keeps its place.
                if event.call_id not in self.running:
                    self.running[event.call_id] = Call(event)
                    self.items.append(self.running[event.call_id])
                return self.running[event.call_id]
            case events.ToolOutput() if call := self.running.get(event.call_id):
                call.live = (call.live + event.text)[-MAX_LIVE_OUTPUT:]
                return call
            case events.ToolEnded() if call := self.running.pop(event.call_id, None):
                call.end, call.live, call.waiting = event, "", None
                if event.status == "ok" and event.tool == "update_plan":
                    self.plan = call.plan
                return call
            case events.ApprovalRequested() if call := self.running.get(event.call_id):
                call.waiting = event.approval_id
                return call
            case events.ApprovalResolved():
                for call in self.running.values():
                    if call.waiting == event.approval_id:
                        call.waiting = None
                        return call
            case events.TurnStarted():
                self.running, self.plan = {}, []
            case events.RequestEnded():
                self._close_prose(void=False)
            case events.TurnResumed():
                self._close_prose(void=True)
            case events.RequestRetried():
                self._close_prose(void=True)
                self._drop_retry()
            case events.TurnEnded():
                self._close_prose(void=False)
                if event.error:
                    self._drop_retry()
        if not isinstance(event, _ITEMS):
            return None
        self.items.append(event)
        return event

    def _extend(self, kind: Literal["text", "reasoning"], text: str) -> Prose:
        last = self.items[-1] if self.items else None
        if not (isinstance(last, Prose) and last.open and last.kind == kind):
            last = Prose(kind)
            self.items.append(last)
            self._open.append(last)
        last.parts.append(text)
        return last

    def _close_prose(self, *, void: bool) -> None:
        for prose in self._open:
            prose.open = False
            if void and prose in self.items:
                self.items.remove(prose)
        self._open.clear()

    def _drop_retry(self) -> None:
        """The next retry, or the failure, says the same again."""
        if self.items and isinstance(self.items[-1], events.RequestRetried):
            self.items.pop()
