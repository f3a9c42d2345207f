"""What an ACP client sends, in the daemon's terms."""

import re
from collections.abc import Sequence
from urllib.parse import urldefrag

from acp import schema

from agentls.acp.roots import Roots
from agentls.config.profile import MAX_SERVERS, McpServer
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol.content import Block, DocumentBlock, FileBlock, ImageBlock, TextBlock
from agentls_protocol.errors import AgentlsError

_SELECTION = re.compile(r"L([1-9]\d{0,8})(?:[:-]L?([1-9]\d{0,8}))?")


def prompt_block(block: object, roots: Roots) -> Block:
    match block:
        case schema.TextContentBlock():
            return TextBlock(text=block.text)
        case schema.ImageContentBlock():
            return ImageBlock(media_type=block.mime_type, data=block.data)
        case schema.ResourceContentBlock():
            path = uri_to_path(block.uri)
            if path and roots.hold(path) and path.is_file():
                return _file(block.uri, None)
            # A folder or a page: the agent's own tools can look, under its policy.
            return TextBlock(text=f"[{block.name}]({block.uri})")
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as text):
            if uri_to_path(text.uri):
                return _file(text.uri, text.text)
            return TextBlock(text=f"{text.uri}:\n{text.text}")
        case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
            media_type = blob.mime_type or "application/octet-stream"
            shape = ImageBlock if media_type.startswith("image/") else DocumentBlock
            return shape(media_type=media_type, data=blob.blob, name=blob.uri.rpartition("/")[2])
    raise AgentlsError("invalid_params", "A prompt cannot hold audio.")


def _file(address: str, text: str | None) -> FileBlock:
    """Editors give a selection as a fragment, such as `#L3:7`."""
    uri, fragment = urldefrag(address)
    if lines := _SELECTION.fullmatch(fragment):
        first, last = sorted((int(lines[1]), int(lines[2] or lines[1])))
        return FileBlock(uri=uri, text=text, start_line=first, end_line=last)
    return FileBlock(uri=uri, text=text)


def mcp_servers(servers: Sequence[object]) -> dict[str, McpServer]:
    if len(servers) > MAX_SERVERS:
        raise AgentlsError("limit", f"A session has at most {MAX_SERVERS} MCP servers.")
    return dict(map(_mcp_server, servers))


def _mcp_server(server: object) -> tuple[str, McpServer]:
    match server:
        case schema.McpServerStdio():
            env = {variable.name: variable.value for variable in server.env}
            ours = McpServer(command=server.command, args=server.args, env=env)
        case schema.HttpMcpServer() | schema.SseMcpServer():
            headers = {header.name: header.value for header in server.headers}
            ours = McpServer(type=server.type, url=server.url, headers=headers)
        case _:
            raise AgentlsError("invalid_params", "An MCP server must use stdio, HTTP or SSE.")
    # Rules name a tool as `server/tool`, with globs.
    return re.sub(r"[/*?\[\x00-\x1f]", "_", server.name)[:100] or "client", ours
