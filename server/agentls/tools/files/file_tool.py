"""What the file tools share: each acts on exactly the paths that the policy judged."""

from abc import abstractmethod
from pathlib import Path
from typing import TypeVar

from pydantic import PrivateAttr

from agentls.policy.access import Access
from agentls.tools.base import Args, ToolContext, TypedTool
from agentls.workspace.files import Files


class FileArgs(Args):
    _judged: tuple[Path, ...] = PrivateAttr(default=())


F = TypeVar("F", bound=FileArgs)


class FileTool(TypedTool[F]):
    @abstractmethod
    def locate(self, args: F, files: Files) -> tuple[Path, ...]: ...

    @abstractmethod
    def title(self, args: F, names: list[str]) -> str: ...

    async def inside(self, paths: tuple[Path, ...], context: ToolContext) -> list[Path]:
        """What else the call touches, where it names a folder."""
        return []

    async def access(self, args: F, context: ToolContext) -> Access:
        paths = self.locate(args, context.files)
        title = self.title(args, [context.files.show(path) for path in paths])
        paths = args._judged = (*paths, *await self.inside(paths, context))
        if self.kind == "read":
            return Access(self.name, self.kind, title, reads=paths)
        return Access(self.name, self.kind, title, writes=paths)

    def judged(self, args: F) -> tuple[Path, ...]:
        """Not resolved again, since a link could have been turned elsewhere by now."""
        return args._judged
