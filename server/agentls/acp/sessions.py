"""The conversations of one ACP client: opening, listing and closing them."""

import asyncio
import dataclasses
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from acp import schema

from agentls.acp.choices import FIRST_PROFILE
from agentls.acp.conversation import Conversation
from agentls.acp.inputs import mcp_servers
from agentls.acp.link import OPTIONS, AcpLink
from agentls.acp.peer import Peer
from agentls.acp.replay import CURSOR
from agentls.acp.roots import MAX_ROOTS, Roots
from agentls.daemon.daemon import Daemon
from agentls.daemon.open_session import OpenSession
from agentls.system.bounded import drop_oldest
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol import agents, methods
from agentls_protocol.control import ForkParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import AgentRef, Json, WorkspaceRef

logger = logging.getLogger(__name__)

MAX_OPEN = 256
PAGE = 100

Opening = (
    schema.NewSessionRequest
    | schema.LoadSessionRequest
    | schema.ResumeSessionRequest
    | schema.ForkSessionRequest
)


class Sessions:
    def __init__(self, daemon: Daemon, peer: Peer) -> None:
        self._daemon, self._peer = daemon, peer
        self._open: dict[str, Conversation] = {}
        self._opening: dict[str, asyncio.Event] = {}
        self._folders: dict[str, None] = {}
        """Those that the client has named. It sees the agents of their workspaces only."""
        self._greetings: set[asyncio.Task[None]] = set()

    async def get(self, session_id: str) -> Conversation:
        """Waits if it is being opened: a relay sends its client's request right behind its own."""
        if opening := self._opening.get(session_id):
            await opening.wait()
        if session_id not in self._open:
            raise AgentlsError("unknown_agent", "That session is not open. Load it first.")
        return self._open[session_id]

    async def reopen(
        self, request: schema.LoadSessionRequest | schema.ResumeSessionRequest
    ) -> Json:
        while earlier := self._opening.get(request.session_id):
            await earlier.wait()
        self._opening[request.session_id] = asyncio.Event()
        try:
            return await self.open(request)
        finally:
            self._opening.pop(request.session_id).set()

    async def open(self, request: Opening) -> Json:
        if len(self._open) >= MAX_OPEN:
            raise AgentlsError("limit", f"A client has at most {MAX_OPEN} sessions open.")
        roots = self._roots([request.cwd, *(request.additional_directories or ())])
        servers = mcp_servers(request.mcp_servers or ())
        hello = dataclasses.replace(self._peer.connection.hello, mcp_servers=servers)
        link = AcpLink(self._peer.connection)
        session = self._daemon.connect(hello, link, OPTIONS)
        try:
            for root in roots.real:
                await session.add_root(root)
            agent_id = await _agent_for(request, session)
            await self._release(agent_id)
            conversation = Conversation(self._peer, session, self._daemon.buffers, agent_id, roots)
            link.listener = conversation.hear
            after = (request.field_meta or {}).get(CURSOR)
            await conversation.attach(
                replay=isinstance(request, schema.LoadSessionRequest),
                after=after if isinstance(after, int) else None,
            )
        except BaseException:
            await session.close()
            raise
        self._open[agent_id] = conversation
        is_new = isinstance(request, schema.NewSessionRequest)
        greeting = asyncio.create_task(_greet(conversation, asyncio.current_task(), is_new))
        self._greetings.add(greeting)
        greeting.add_done_callback(self._greetings.discard)
        return {"sessionId": agent_id, **conversation.choices.state()}

    async def list(self, request: schema.ListSessionsRequest) -> Json:
        cursor = request.cursor or "0"
        if not (cursor.isdecimal() and len(cursor) < 9):
            raise AgentlsError("invalid_params", "That is not a cursor from `session/list`.")
        params = agents.ListParams(limit=PAGE, offset=int(cursor))
        async with self._visit([request.cwd] if request.cwd else ()) as session:
            page = await session.call(methods.AGENT_LIST, params)
        sessions = [
            {
                "sessionId": agent.agent_id,
                "cwd": request.cwd or str(uri_to_path(agent.workspace) or agent.workspace),
                "title": agent.name,
                "updatedAt": datetime.fromtimestamp(agent.updated_at, UTC).isoformat(),
            }
            for agent in page.agents
            if agent.seq and not (agent.parent_id or agent.trigger)
        ]
        following = {"nextCursor": str(params.offset + PAGE)} if page.more else {}
        return {"sessions": sessions, **following}

    async def close(self, session_id: str) -> None:
        await (await self.get(session_id)).finish()
        await self._release(session_id)

    async def delete(self, session_id: str) -> None:
        if session_id in self._open or session_id in self._opening:
            await self.close(session_id)
        async with self._visit(()) as session:
            try:
                await session.call(methods.AGENT_DELETE, AgentRef(agent_id=session_id))
            except AgentlsError as error:
                if error.kind != "unknown_agent":
                    raise

    def leave(self) -> None:
        """The client is gone, so cancelling its requests must not cancel their turns."""
        for conversation in self._open.values():
            conversation.session.leave()
        for greeting in self._greetings:
            greeting.cancel()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self._release, list(self._open)))

    async def _release(self, session_id: str) -> None:
        if conversation := self._open.pop(session_id, None):
            await conversation.close()

    def _roots(self, folders: Sequence[str]) -> Roots:
        roots = Roots(folders)
        self._folders.pop(folders[0], None)
        self._folders[folders[0]] = None
        drop_oldest(self._folders, MAX_ROOTS)
        return roots

    @asynccontextmanager
    async def _visit(self, folders: Sequence[str]) -> AsyncIterator[OpenSession]:
        """A daemon session on these folders, or else on all that the client has named."""
        hello = self._peer.connection.hello
        known = [folder for folder in self._folders if Roots.accepts(folder)] or [str(hello.cwd)]
        roots = self._roots(folders) if folders else Roots(known)
        session = self._daemon.connect(hello, AcpLink(self._peer.connection), OPTIONS)
        try:
            for root in roots.real:
                await session.add_root(root)
            yield session
        finally:
            await session.close()


async def _agent_for(request: Opening, session: OpenSession) -> str:
    if isinstance(request, schema.NewSessionRequest):
        default = (await session.call(methods.PROFILE_LIST, WorkspaceRef())).profile
        create = agents.CreateParams(profile=default or FIRST_PROFILE)
        return (await session.call(methods.AGENT_CREATE, create)).agent_id
    if isinstance(request, schema.ForkSessionRequest):
        fork = ForkParams(agent_id=request.session_id)
        return (await session.call(methods.AGENT_FORK, fork)).agent_id
    return request.session_id


async def _greet(
    conversation: Conversation, request: asyncio.Task[object] | None, is_new: bool
) -> None:
    if request:
        await asyncio.wait([request])
    await asyncio.sleep(0)  # The engine sends the reply in the step that the request's end wakes.
    try:
        await conversation.greet(is_new=is_new)
    except AgentlsError as error:  # It was closed or deleted at once.
        logger.debug("Not greeted: %s", error.message)
