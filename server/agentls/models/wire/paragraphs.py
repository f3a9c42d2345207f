"""Keeps apart the texts of one reply, which providers send with nothing between them."""

from pydantic_ai.messages import TextPart

GAP = "\n\n"


class Paragraphs:
    """Is told of each part as it starts and grows, whether it streams or has arrived whole."""

    def __init__(self, *, splits_anywhere: bool) -> None:
        """`splits_anywhere`: the provider may start a new part in the middle of a word."""
        self._splits_anywhere = splits_anywhere
        self._last = ""
        self._item: str | None = None
        self._new = self._apart = False

    def start(self, part: object) -> None:
        if isinstance(part, TextPart):
            self._apart |= part.id != self._item
            self._new, self._item = True, part.id
        else:
            self._apart = True

    def gap_before(self, text: str) -> str:
        if not text:
            return ""
        last, new, apart = self._last, self._new, self._apart
        self._last, self._new, self._apart = text[-1], False, False
        if not (new and last) or last.isspace() or text[0].isspace():
            return ""
        # Citations cut a sentence into adjacent parts, which must stay one sentence.
        sentences = last in ".!?:…。" and text[0].isalpha() and not text[0].islower()
        return GAP if apart or (sentences and not self._splits_anywhere) else ""
