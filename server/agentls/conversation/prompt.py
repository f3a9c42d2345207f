"""A user's message in its two forms: as the model reads it, and as it was composed."""

from typing import NamedTuple

from agentls.models.types import Message
from agentls_protocol.control import Composed
from agentls_protocol.wire import Json

MAX_HEADLINE_CHARS = 60
MAX_SHOWN_CHARS = 200_000


class Prompt(NamedTuple):
    message: Message
    extra: Json
    """Stored with the message if something is attached: `typed`, and `attached`, which has the
    `name` and the `block` of each. In place of an image's or a PDF's data, `media` is its place
    among the message's attachments."""

    @property
    def text(self) -> str:
        """What the person typed, without what they attached."""
        return str(self.extra.get("typed", self.message.text))

    @property
    def shown_text(self) -> str:
        return self.text[:MAX_SHOWN_CHARS]

    @property
    def headline(self) -> str:
        words = " ".join("".join(filter(str.isprintable, word)) for word in self.text[:500].split())
        fits = len(words) <= MAX_HEADLINE_CHARS
        return words if fits else f"{words[: MAX_HEADLINE_CHARS - 1].rstrip()}…"

    @property
    def names(self) -> list[str] | None:
        return [one["name"] for one in self._attached()] or None

    def composed(self) -> Composed:
        media = self.message.attachments
        attachments = [
            one | {"block": one["block"] | {"data": media[one["media"]].data}}
            if "media" in one
            else one
            for one in self._attached()
        ]
        return Composed.model_validate({"text": self.text, "attachments": attachments})

    def _attached(self) -> list[Json]:
        if "attached" in self.extra:
            return list(self.extra["attached"])
        # An imported message has only its images and PDFs apart from its text.
        attached = []
        for place, one in enumerate(self.message.attachments):
            kind = "image" if one.media_type.startswith("image/") else "document"
            block = {"type": kind, "mediaType": one.media_type, "name": one.name}
            attached.append({"name": one.name or kind, "block": block, "media": place})
        return attached
