"""generate_image: an edit whose bytes an image model makes, once the call is allowed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Protocol

from pydantic import Field, PrivateAttr

from agentls.policy.access import Access
from agentls.tools.base import Args, Plan, ToolContext, ToolError, ToolResult, TypedTool
from agentls.tools.files.media import media_type, recode_image
from agentls.tools.files.review import Review, Wanted
from agentls.workspace.disk.disk import MAX_FILE_BYTES, Content
from agentls.workspace.files import Files
from agentls_protocol.approvals import Answer
from agentls_protocol.wire import Json

MAX_REFERENCES = 8
MAX_PROMPT_CHARS = 32_000
FORMATS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
_TYPES = {f"image/{name}" for name in FORMATS.values()}


class Order(NamedTuple):
    prompt: str
    references: Sequence[tuple[bytes, str]]
    """Each with its media type."""
    aspect_ratio: str | None


class Studio(Protocol):
    async def make(self, order: Order) -> bytes:
        """Gives the same picture again, at no cost, until it is `saved`."""

    def saved(self, order: Order) -> None: ...


class ImageArgs(Args):
    prompt: Annotated[str, Field(min_length=1, max_length=MAX_PROMPT_CHARS)]
    path: str
    references: Annotated[list[str], Field(max_length=MAX_REFERENCES)] = []
    aspect_ratio: (
        Literal["1:1", "2:3", "3:2", "3:4", "4:3", "4:5", "5:4", "9:16", "16:9", "21:9"] | None
    ) = None
    _judged: Sequence[Path] = PrivateAttr(default=())
    """The target and then the references. A link could lead elsewhere if resolved again."""


class GenerateImage(TypedTool[ImageArgs]):
    name = "generate_image"
    description = (
        "Make a picture with an image model, and save it as `path` (.png, .jpg or .webp). "
        "`references` are paths of images to edit or to follow. Each call costs money."
    )
    kind = "edit"
    args = ImageArgs

    def __init__(self, studio: Studio) -> None:
        self._studio = studio

    def equivalents(self, arguments: Json) -> list[tuple[str, Json]]:
        try:
            args = self.parse(arguments)
        except ToolError:
            return []  # Such a call does nothing.
        reads = [("view_file", {"path": path}) for path in args.references]
        return [*reads, ("create_file", {"path": args.path, "content": ""})]

    async def access(self, args: ImageArgs, context: ToolContext) -> Access:
        files = context.files
        path, reads = files.resolve(args.path), tuple(map(files.locate, args.references))
        args._judged = (path, *reads)
        verb = "Replace {} with a new image" if path.exists() else "Generate {}"
        title = f"{verb.format(files.show(path))}: {args.prompt}"
        parts = [Access("create_file", "edit", title, writes=(path,), part_of=self.name)]
        if reads:
            parts.append(Access("view_file", "read", title, reads=reads, part_of=self.name))
        return Access(self.name, self.kind, title, reads, (path,), parts=tuple(parts))

    async def plan(self, args: ImageArgs, context: ToolContext) -> Plan:
        """Whatever can fail does so here, before anybody is asked and anything is paid."""
        files, (path, *reads) = context.files, args._judged
        name = files.show(path)
        if not (wanted := FORMATS.get(path.suffix.lower())):
            raise ToolError(f"{name} must end in one of {', '.join(FORMATS)}.")
        old = (await files.view.read(path)).content
        if old and not (old.is_file and (not old.data or media_type(old.data))):
            raise ToolError(f"{name} exists and is no image, so it is untouched.")
        if old and old.mode & 0o777 and not old.mode & 0o222:
            raise ToolError(f"{name} is read-only, so it is untouched. Ask the user.")
        await files.view.missing_folders(path)
        references = [await _reference(files, one) for one in reads]
        order = Order(args.prompt, references, args.aspect_ratio)

        async def require_unchanged(advice: str) -> None:
            if (await files.view.read(path)).content != old:
                raise ToolError(f"Nothing was written: {name} has changed meanwhile. {advice}")

        async def run(answer: Answer) -> ToolResult:
            await require_unchanged("View it first.")
            data = await self._studio.make(order)
            kept = "The picture is kept: the same call with another path saves it at no cost."
            if media_type(data) != f"image/{wanted}":  # Gemini picks the format itself.
                data = await recode_image(name, data, wanted)
            if len(data) > MAX_FILE_BYTES:
                raise ToolError(f"It is over {MAX_FILE_BYTES >> 20} MiB; try .jpg. {kept}")
            await require_unchanged(kept)
            new = old._replace(data=data) if old else Content(data)
            landing = await Review(files, [Wanted(path, old, new)]).plan()
            result = await landing.run(Answer(decision="allow"))
            self._studio.saved(order)
            return ToolResult(f"{result.text} view_file shows it.", diff=result.diff)

        return Plan(run)


async def _reference(files: Files, path: Path) -> tuple[bytes, str]:
    _, content = await files.read(path)
    if not (kind := media_type(content.data)) or kind not in _TYPES:
        raise ToolError(f"The reference {files.show(path)} is no PNG, JPEG or WebP image.")
    return content.data, kind
