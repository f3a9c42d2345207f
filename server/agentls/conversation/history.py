"""The current branch of an agent's history, as the model sees it."""

from collections.abc import Iterable, Sequence

from agentls.conversation.clearing import cleared
from agentls.conversation.entry import Entry
from agentls.conversation.records import Progress
from agentls.models.types import Call, Message
from agentls_protocol.control import EntryKind
from agentls_protocol.wire import Json

NOT_STARTED = "This call was not started."
BYTES_PER_TOKEN = 3.5
TOKENS_PER_MESSAGE = 8
TOKENS_PER_ATTACHMENT = 1500
"""An image's or a PDF's bytes say nothing about its tokens. Only the provider can count them."""
MAX_OVERESTIMATE = 4
"""A count that is this far below our estimate is of a prompt that the server cut, or cached."""


def text_tokens(text: str) -> int:
    """An estimate that errs on the high side, for any language."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN)


def message_tokens(message: Message) -> int:
    return (
        TOKENS_PER_MESSAGE
        + text_tokens(message.text)
        + sum(TOKENS_PER_MESSAGE + text_tokens(call.arguments) for call in message.calls)
        + TOKENS_PER_ATTACHMENT * len(message.attachments)
    )


class History:
    def __init__(self, progress: Progress, context: Iterable[Entry]) -> None:
        self._progress = progress
        self._unstored: list[Entry] = []
        self._reset(context)

    @property
    def last(self) -> Entry | None:
        return self.entries[-1] if self.entries else None

    @property
    def messages(self) -> list[Message]:
        return [entry.message for entry in self.entries]

    @property
    def counted(self) -> int | None:
        """The provider's count of the last request, instructions and tools included, plus our
        estimate of what has come since."""
        return None if self._correction is None else self.tokens + self._correction

    def unanswered(self, turn_id: str) -> list[Entry]:
        """What the turn has added since the model last spoke or a tool gave a result."""
        start = len(self.entries)
        while start and (entry := self.entries[start - 1]).turn_id == turn_id:
            if entry.message.role != "user" or entry.kind == "summary":
                break
            start -= 1
        return self.entries[start:]

    def add(
        self, kind: EntryKind, message: Message, turn_id: str | None, extra: Json | None = None
    ) -> Entry:
        """It is stored by the conversation's next commit."""
        progress = self._progress
        progress.entries += 1
        entry = Entry(progress.entries, progress.head, turn_id, kind, message, extra or {})
        progress.head = entry.id
        self._unstored.append(entry)
        self._append(entry)
        return entry

    def take_unstored(self) -> list[Entry]:
        taken, self._unstored = self._unstored, []
        return taken

    def close_round(self) -> list[Entry]:
        """A branch that ends in the middle of a round must not run the rest of it."""
        results = [
            Message("tool", NOT_STARTED, call_id=call.id, tool=call.name, is_error=True)
            for call in self.open_calls()
        ]
        return [self.add("result", result, None, {"status": "not_started"}) for result in results]

    def summarise(self, text: str, kept: Sequence[Entry], turn_id: str | None, extra: Json) -> None:
        extra = extra | {"kept": [entry.id for entry in kept]}
        self._reset([self.add("summary", Message("user", text), turn_id, extra), *kept])

    def round(self) -> tuple[Entry | None, list[Entry]]:
        """The last reply and its results so far, unless something else has come since."""
        start = len(self.entries)
        while start and self.entries[start - 1].kind == "result":
            start -= 1
        if start and self.entries[start - 1].kind == "response":
            return self.entries[start - 1], self.entries[start:]
        return None, []

    def open_calls(self) -> list[Call]:
        reply, results = self.round()
        answered = {result.message.call_id for result in results}
        return [call for call in reply.message.calls if call.id not in answered] if reply else []

    def _reset(self, context: Iterable[Entry]) -> None:
        self.entries: list[Entry] = []
        self.tokens = 0
        """Our estimate."""
        self._correction: int | None = None
        for entry in context:
            self._append(entry)

    def _append(self, entry: Entry) -> None:
        # What a summary kept was counted with the history that it replaced.
        if (count := entry.extra.get("counted")) and self.entries and entry.id > self.entries[0].id:
            credible = count * MAX_OVERESTIMATE >= self.tokens
            self._correction = count - self.tokens if credible else None
        if "spared" in entry.extra:
            self.entries = cleared(self.entries, entry.extra["spared"])
            self.tokens = sum(message_tokens(one.message) for one in self.entries)
            self._correction = None
        self.entries.append(entry)
        self.tokens += message_tokens(entry.message)
        reply, results = self.round()
        if reply and len(results) > 1:
            # Concurrent calls end in any order; some providers match results by position.
            order = {call.id: n for n, call in enumerate(reply.message.calls)}
            results.sort(key=lambda result: order.get(result.message.call_id or "", 0))
            self.entries[-len(results) :] = results
