"""All that a server offers. Its resources reach the model through two tools of our making."""

from collections.abc import Sequence
from typing import NamedTuple

from agentls.mcp.results import Listed, listed_tool

MAX_INSTRUCTION_CHARS = 4000

LIST_RESOURCES = listed_tool("list_resources", "List this server's resources.", {})
READ_RESOURCE = listed_tool(
    "read_resource",
    "Read one of this server's resources: a listed URI, or a template that you filled in.",
    {"properties": {"uri": {"type": "string"}}, "required": ["uri"]},
)


class Argument(NamedTuple):
    name: str
    required: bool


class ListedPrompt(NamedTuple):
    name: str
    description: str
    arguments: Sequence[Argument]


class Resource(NamedTuple):
    uri: str
    name: str
    description: str
    is_template: bool = False


class Catalog(NamedTuple):
    own_tools: Sequence[Listed] = ()
    prompts: Sequence[ListedPrompt] = ()
    resources: Sequence[Resource] = ()
    instructions: str = ""

    @property
    def tools(self) -> list[Listed]:
        ours = (LIST_RESOURCES, READ_RESOURCE) if self.resources else ()
        taken = {tool.name for tool in self.own_tools}
        return [*self.own_tools, *(tool for tool in ours if tool.name not in taken)]

    def resource_listing(self) -> str:
        lines = (" | ".join(filter(None, (r.uri, r.name, r.description))) for r in self.resources)
        return "\n".join(lines) or "It has no resources."
