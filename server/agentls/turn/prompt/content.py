"""Turns a prompt's blocks into one message. Files and pages are read under the agent's policy."""

import base64
import binascii
from collections.abc import Sequence

from agentls.conversation.prompt import Prompt
from agentls.models.types import Attachment, Message
from agentls.policy.access import Access
from agentls.tools.base import ToolError
from agentls.tools.truncate import truncate
from agentls.tools.web.fetch import fetch, host_of
from agentls.turn.step import Setup
from agentls.workspace.disk.paths import FileError, OutsideRoots, uri_to_path
from agentls.workspace.text.form import exact_text
from agentls_protocol import content as blocks
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

MAX_TEXT_CHARS = 4_000_000
MAX_ATTACHED_BYTES = 20 * 2**20
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def plain_prompt(text: str) -> Prompt:
    return _checked(Prompt(Message("user", text), {}))


async def read_prompt(
    content: blocks.Content, setup: Setup, expansion: Sequence[blocks.Block] | None = None
) -> Prompt:
    """For the model, a command's `expansion` takes the place of the first text."""
    if isinstance(content, str):
        return plain_prompt(content)
    parts: list[str] = []
    attached: list[Json] = []
    media: list[Attachment] = []
    sent = [(block, True) for block in content if block.type != "cursor"]
    if expansion is not None:
        at = next(at for at, (block, _) in enumerate(sent) if block.type == "text")
        sent[at : at + 1] = [(block, False) for block in expansion if block.type != "cursor"]
    for block, is_own in sent:
        try:
            name, text, attachments = await _read(block, setup)
        except (FileError, ToolError) as error:
            kind = "denied" if isinstance(error, OutsideRoots) else "invalid_params"
            raise AgentlsError(kind, str(error)) from None
        if is_own and attachments and block.type != "url":
            attached.append(
                {"name": name, "block": block.to_json() | {"data": ""}, "media": len(media)}
            )
        elif is_own and name:
            attached.append({"name": name, "block": block.to_json()})
        parts.append(text)
        media += attachments
    typed = "\n\n".join(block.text for block in content if block.type == "text")
    message = Message("user", "\n\n".join(filter(None, parts)), tuple(media))
    _checked(Prompt(message, {}))
    cursors = [await _cursor(block, setup) for block in content if block.type == "cursor"]
    if where := "".join(cursors):
        message = Message("user", message.text + where, tuple(media))
    differs = attached or where or expansion is not None
    return Prompt(message, {"typed": typed, "attached": attached} if differs else {})


async def _cursor(block: blocks.CursorBlock, setup: Setup) -> str:
    """Nothing for a file that the agent may not read: the user did not choose to send it."""
    if not (path := uri_to_path(block.uri)):
        return ""
    try:
        path = setup.files.resolve(str(path))
        await _require(Access("view_file", "read", "", reads=(path,)), setup)
    except (FileError, AgentlsError):
        return ""
    place = f"{setup.files.show(path)}:{block.line}:{block.column}"
    return f"\n\n<editor>The user's cursor is at {place}, which may not matter.</editor>"


def _checked(prompt: Prompt) -> Prompt:
    message = prompt.message
    if not message.text.strip() and not message.attachments:
        raise AgentlsError("invalid_params", "content: the message is empty.")
    if len(message.text) > MAX_TEXT_CHARS:
        raise AgentlsError("too_large", f"A message has at most {MAX_TEXT_CHARS:,} characters.")
    if sum(len(one.data) for one in message.attachments) * 3 // 4 > MAX_ATTACHED_BYTES:
        megabytes = MAX_ATTACHED_BYTES // 2**20
        raise AgentlsError("too_large", f"A message has at most {megabytes} MiB attached.")
    return prompt


async def _read(block: blocks.Block, setup: Setup) -> tuple[str, str, tuple[Attachment, ...]]:
    """A name for people, text for the model, and what cannot be text."""
    match block:
        case blocks.TextBlock():
            return "", block.text, ()
        case blocks.FileBlock():
            name = _name(block.uri, setup)
            lines = (await _file_text(block, setup)).removesuffix("\n")
            if block.start_line:
                name += f":{block.start_line}-{block.end_line or ''}"
            return name, f"<file path={name!r}>\n{lines}\n</file>", ()
        case blocks.DiagnosticsBlock():
            name = _name(block.uri, setup)
            listed = [f"{name}:{d.line}: {d.severity}: {d.message}" for d in block.diagnostics]
            text = truncate("\n".join(listed) or f"{name} has no diagnostics.")
            return f"Diagnostics of {name}", f"<diagnostics>\n{text}\n</diagnostics>", ()
        case blocks.UrlBlock():
            return await _page(block.url, setup)
    assert block.type != "cursor"
    return _attachment(block)


def _name(uri: str, setup: Setup) -> str:
    path = uri_to_path(uri)
    return setup.files.show(path) if path else uri


async def _file_text(block: blocks.FileBlock, setup: Setup) -> str:
    if block.text is not None:
        return block.text
    if not (path := uri_to_path(block.uri)):
        raise FileError(f"{block.uri} is not a file: URI. Send its text in the block.")
    path = setup.files.resolve(str(path))
    await _require(Access("view_file", "read", "", reads=(path,)), setup)
    text = await setup.files.read_text(path, block.start_line or 1, block.end_line)
    lines = text.removesuffix("\n").split("\n")
    first, last = block.start_line or 1, block.end_line or len(lines)
    if first > min(last, len(lines)):
        raise FileError(f"{setup.files.show(path)} has no lines from {first} to {last}.")
    return "\n".join(lines[first - 1 : last])


async def _page(url: str, setup: Setup) -> tuple[str, str, tuple[Attachment, ...]]:
    async def permit(host: str) -> None:
        await _require(Access("read_url", "network", "", host=host), setup)

    # By giving the address, the user has answered any question about its host.
    await _require(Access("read_url", "network", "", host=host_of(url)), setup, unasked=True)
    page = await fetch(url, setup.hello.env, permit)
    if page.is_error:
        raise ToolError(truncate(page.text))
    return url, f"<page url={url!r}>\n{truncate(page.text)}\n</page>", page.attachments


async def _require(access: Access, setup: Setup, *, unasked: bool = False) -> None:
    verdict = await setup.policy.judge(access, ())
    if verdict.action == "deny" or (verdict.action == "ask" and not unasked):
        raise AgentlsError("denied", f"That cannot be attached: {verdict.reason}")


def _attachment(
    block: blocks.ImageBlock | blocks.DocumentBlock,
) -> tuple[str, str, tuple[Attachment, ...]]:
    name, kind = block.name or block.type, block.media_type.partition(";")[0].strip().lower()
    data = "".join(block.data.split())
    try:
        raw = base64.b64decode(data, validate=True)
    except (binascii.Error, ValueError):
        raise ToolError(f"The data of {name} is not Base64.") from None
    if kind in (IMAGE_TYPES if block.type == "image" else ("application/pdf",)):
        return name, "", (Attachment(kind, data, block.name),)
    if block.type == "image":
        raise ToolError(f"{name} is {kind}; an image must be one of {', '.join(IMAGE_TYPES)}.")
    if (text := exact_text(raw)) is None:
        raise ToolError(f"{name} is neither a PDF nor text.")
    return name, f"<document name={name!r}>\n{text}\n</document>", ()
