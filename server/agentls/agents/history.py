"""The current branch of an agent's history, as the model sees it."""

from collections.abc import Iterable, Sequence

from agentls.agents.entries import Entry
from agentls.agents.records import Progress
from agentls.models.types import Call, Message
from agentls_protocol.control import EntryKind
from agentls_protocol.wire import Json

BYTES_PER_TOKEN = 3.5
TOKENS_PER_MESSAGE = 8
TOKENS_PER_IMAGE = 1500


def text_tokens(text: str) -> int:
    """An estimate that errs on the high side, for any language."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN)


def message_tokens(message: Message) -> int:
    return (
        TOKENS_PER_MESSAGE
        + text_tokens(message.text)
        + sum(TOKENS_PER_MESSAGE + text_tokens(call.arguments) for call in message.calls)
        + sum(
            TOKENS_PER_IMAGE if a.media_type.startswith("image/") else len(a.data) // 40
            for a in message.attachments
        )
    )


class History:
    def __init__(self, progress: Progress, context: Iterable[Entry]) -> None:
        self._progress = progress
        self.unstored: list[Entry] = []
        self._reset(context)

    @property
    def last(self) -> Entry | None:
        return self.entries[-1] if self.entries else None

    @property
    def messages(self) -> list[Message]:
        return [entry.message for entry in self.entries]

    def add(
        self, kind: EntryKind, message: Message, turn_id: str | None, extra: Json | None = None
    ) -> Entry:
        """It is stored by the agent's next commit."""
        progress = self._progress
        progress.entries += 1
        entry = Entry(progress.entries, progress.head, turn_id, kind, message, extra or {})
        progress.head = entry.id
        self.unstored.append(entry)
        self._append(entry)
        return entry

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
        self.unseen_tokens = 0
        """By how much the provider's last count exceeded our estimate."""
        for entry in context:
            self._append(entry)

    def _append(self, entry: Entry) -> None:
        self.entries.append(entry)
        self.tokens += message_tokens(entry.message)
        reply, results = self.round()
        if reply and len(results) > 1:
            # Concurrent calls end in any order; some providers match results by position.
            order = {call.id: n for n, call in enumerate(reply.message.calls)}
            results.sort(key=lambda result: order.get(result.message.call_id or "", 0))
            self.entries[-len(results) :] = results
