"""Masks a request, or a text on its way into one."""

import asyncio
import base64
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from agentls.config.locations import Locations
from agentls.config.settings import Settings
from agentls.masking.known import Known
from agentls.masking.marks import MARK, Marks
from agentls.masking.shapes import PUBLIC_BLOCK, Shapes
from agentls.masking.vault import Place, Vault
from agentls.models.setup.keys import SavedKeys
from agentls.models.types import Attachment, Call, Message, Part, Request, Text, ToolSpec
from agentls.policy.environment import is_withheld
from agentls.system.bounded import drop_oldest
from agentls.system.text import whole_characters
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.text.form import decode, is_binary

MAX_WORKSPACES = 32
MAX_TOKENS = 1000
MAX_CACHED_TEXTS = 512
HISTORY_PATIENCE_SECONDS = 1
"""For a request. A tool's result, which is how git's history gets in, waits for all of it."""

_DISCLOSED = "[The user lets you see this secret file. Anywhere else its values are masked.]\n"
"""Starts a result of view_file that is sent as it is. A file's own lines start with a number."""
_EXPLANATION = (
    "\n[Each [masked:…] hides a secret from you; the real text is intact. In edit_file, quote "
    "it in `old` and `new` to keep it.]"
)
_INCOMPLETE = (
    "This workspace or its git history could not be searched to the end for secret files, so "
    "the values of some may not be masked."
)


class Masks:
    """The daemon's one source of masks."""

    def __init__(self, locations: Locations, keys: SavedKeys) -> None:
        self._keys = keys
        self._locations = locations
        self._vaults: dict[Path, Vault] = {}
        self._tokens: dict[str, None] = {}
        self._masker = _Masker(
            Shapes(locations.cache / "rules"), Marks(locations.state / "mask.key")
        )

    def hide(self, token: str) -> None:
        """A secret that the daemon itself has come by, in every workspace."""
        if token not in self._tokens:
            self._tokens[token] = None
            drop_oldest(self._tokens, MAX_TOKENS)
            for vault in self._vaults.values():
                vault.add_variables({"TOKEN": token})

    def open(
        self,
        workspace: Path,
        roots: Sequence[Path],
        settings: Settings,
        env: Mapping[str, str],
        warn: Callable[[str], None],
    ) -> "Mask":
        vault = self._vaults.pop(workspace, None) or Vault(self._locations)
        self._vaults[workspace] = vault
        drop_oldest(self._vaults, MAX_WORKSPACES)

        def begin() -> list[Place]:
            vault.add_variables({n: v for n, v in env.items() if is_withheld(n, v, settings)})
            for token in list(self._tokens):
                vault.add_variables({"TOKEN": token})
            vault.add_variables(self._keys.values())
            return vault.places([workspace, *roots], Secrets.of(settings.secrets, roots))

        return Mask(self._masker, vault, begin, warn)


class Mask:
    """For one turn. Each use first looks for secrets that are new."""

    def __init__(
        self,
        masker: "_Masker",
        vault: Vault,
        begin: Callable[[], list[Place]],
        warn: Callable[[str], None],
    ) -> None:
        self._masker, self._vault, self._begin, self._warn = masker, vault, begin, warn
        self._places: list[Place] = []
        self._disclosed: list[str] = []

    async def request(self, request: Request) -> Request:
        masked = await asyncio.to_thread(
            lambda: self._masker.request(self._known(HISTORY_PATIENCE_SECONDS), request)
        )
        if self._vault.full or not all(place.complete for place in self._places):
            self._warn(_INCOMPLETE)
        return masked

    def disclose(self, page: str) -> None:
        """The user has allowed this result of view_file, so it goes to the model as it is."""
        self._disclosed.append(page)

    async def result(self, tool: str, text: str) -> str:
        """For the history, where it must stay masked after the secret's own file has gone."""
        if tool == "view_file" and (page := next(filter(text.startswith, self._disclosed), None)):
            self._disclosed.remove(page)
            return _DISCLOSED + text
        return await asyncio.to_thread(lambda: self._masker.text(self._known(None), text))

    async def originals(self, quoted: str, text: str) -> dict[str, str | None]:
        """What each mark in `quoted` stands for in `text`. None for one that is not from there."""
        marks = {mark for mark in MARK.findall(quoted) if mark not in text}
        if not all(map(self._masker.marks.original, marks)):
            await self.result("", text)  # They were made before a restart.
        found = {mark: self._masker.marks.original(mark) for mark in marks}
        return {mark: value if value and value in text else None for mark, value in found.items()}

    def _known(self, patience: float | None) -> Known:
        self._places = self._places or self._begin()
        for place in self._places:
            place.refresh(patience)
        return self._vault.known


class _Masker:
    """Blocking."""

    def __init__(self, shapes: Shapes, marks: Marks) -> None:
        self._shapes, self.marks = shapes, marks
        self._repeated = lru_cache(MAX_CACHED_TEXTS)(self.text)

    def text(self, known: Known, text: str) -> str:
        text = searched = whole_characters(text)
        for harmless in (MARK, PUBLIC_BLOCK):
            searched = harmless.sub(lambda match: "\n" * len(match[0]), searched)
        return self.marks.put(text, [*known.spans(searched), *self._shapes.spans(searched)])

    def request(self, known: Known, request: Request) -> Request:
        return replace(
            request,
            instructions=self._repeated(known, request.instructions),
            messages=[self._message(known, message) for message in request.messages],
            tools=[self._tool(known, tool) for tool in request.tools],
        )

    def _tool(self, known: Known, tool: ToolSpec) -> ToolSpec:
        written = json.dumps([tool.description, tool.parameters], ensure_ascii=False)
        if self._repeated(known, written) == written:
            return tool
        description, parameters = json.loads(_in_json(partial(self.text, known), written))
        return replace(tool, description=description, parameters=parameters)

    def _message(self, known: Known, message: Message) -> Message:
        """Always a copy, so that no form converted under fewer secrets is used again."""
        cached: tuple[object, Message] | None = message.cache.get(_Masker)
        if cached and cached[0] is known.edition:
            return cached[1]
        masked = replace(message)
        if not (message.tool == "view_file" and message.text.startswith(_DISCLOSED)):
            masked = replace(message, parts=tuple(self._part(known, p) for p in message.parts))
        if masked.role != "assistant" and MARK.search(masked.text):
            masked = masked.with_text(masked.text + _EXPLANATION)
        message.cache[_Masker] = known.edition, masked
        return masked

    def _part(self, known: Known, part: Part) -> Part:
        """Reasoning is signed, and goes only to the model that wrote it."""
        mask = partial(self.text, known)
        if isinstance(part, Text):
            return replace(part, text=mask(part.text))
        if isinstance(part, Call):
            return replace(part, arguments=_in_json(mask, part.arguments))
        if isinstance(part, Attachment) and not part.media_type.startswith(("image/", "audio/")):
            return replace(part, data=_in_base64(mask, part.data))
        return part


def _in_json(mask: Callable[[str], str], written: str) -> str:
    def within(value: Any) -> Any:
        if isinstance(value, dict):
            return {mask(key): within(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [within(inner) for inner in value]
        return mask(value) if isinstance(value, str) else value

    try:
        masked = within(parsed := json.loads(written, strict=False))
    except (ValueError, RecursionError):
        return mask(written)
    return written if masked == parsed else json.dumps(masked, ensure_ascii=False)


def _in_base64(mask: Callable[[str], str], data: str) -> str:
    try:
        raw = base64.b64decode(data)
    except ValueError:
        return data
    if raw.startswith(b"%PDF") or is_binary(raw):
        return data
    masked = mask(text := decode(raw))
    return data if masked == text else base64.b64encode(masked.encode()).decode()
