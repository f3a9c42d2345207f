"""An agent's team, its mail and its task board. A script acts as the user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from agentls_client.caller import Caller, R
from agentls_protocol import methods
from agentls_protocol.agents import AgentInfo, ListParams
from agentls_protocol.methods import Method
from agentls_protocol.teams import Mail, Task, TaskStatus, WaitReplyParams

Handle = TypeVar("Handle")
RequestKind = Literal["request", "plan_approval", "shutdown"]


@dataclass(frozen=True)
class Team(Generic[Handle]):
    _client: Caller = field(repr=False)
    _agent_id: str
    _handle: Callable[[Caller, str], Handle] = field(repr=False)

    async def spawn(
        self,
        name: str,
        profile: str,
        prompt: str | None = None,
        *,
        auto_claim: bool = False,
        retire_when_idle: bool = False,
        draft: bool = False,
    ) -> Handle:
        created = await self._call(
            methods.TEAM_SPAWN,
            name=name,
            profile=profile,
            prompt=prompt,
            auto_claim=auto_claim,
            retire_when_idle=retire_when_idle,
            draft=draft,
        )
        return self._handle(self._client, created.agent_id)

    async def members(self) -> list[AgentInfo]:
        """The agent's children: teammates and sub-agents."""
        params = ListParams(parent_id=self._agent_id, limit=1000)
        return (await self._client.call(methods.AGENT_LIST, params)).agents

    async def send(
        self, to: str, text: str, kind: RequestKind | Literal["message"] = "message"
    ) -> list[Mail]:
        """To a member's name, `lead`, or `*` for all."""
        return (await self._call(methods.MAIL_SEND, to=to, text=text, kind=kind)).mail

    async def request(
        self, to: str, text: str, kind: RequestKind = "request", *, timeout: float | None = None
    ) -> Mail:
        """Send a request to one member, and wait for the reply."""
        sent = await self.send(to, text, kind)
        return await self.wait_reply(sent[0].mail_id, timeout=timeout)

    async def wait_reply(self, mail_id: str, *, timeout: float | None = None) -> Mail:
        params = WaitReplyParams(agent_id=self._agent_id, mail_id=mail_id, timeout=timeout)
        return await self._client.call(methods.MAIL_WAIT, params, repeat=True)

    async def reply(self, mail_id: str, text: str = "", *, approve: bool | None = None) -> Mail:
        return await self._call(methods.MAIL_REPLY, mail_id=mail_id, text=text, approve=approve)

    async def mail(self) -> list[Mail]:
        return (await self._call(methods.MAIL_LIST)).mail

    async def tasks(self) -> list[Task]:
        return (await self._call(methods.TASK_LIST)).tasks

    async def create_task(
        self,
        title: str,
        description: str = "",
        *,
        depends_on: Sequence[str] = (),
        task_id: str | None = None,
    ) -> Task:
        return await self._call(
            methods.TASK_CREATE,
            title=title,
            description=description,
            depends_on=depends_on,
            task_id=task_id,
        )

    async def claim_task(self, task_id: str | None = None) -> Task:
        """For this agent; by default the first task that is ready."""
        return await self._call(methods.TASK_CLAIM, task_id=task_id)

    async def update_task(
        self,
        task_id: str,
        *,
        status: TaskStatus | None = None,
        owner: str | None = None,
        depends_on: Sequence[str] | None = None,
    ) -> Task:
        return await self._call(
            methods.TASK_UPDATE, task_id=task_id, status=status, owner=owner, depends_on=depends_on
        )

    async def _call(self, method: Method[Any, R], **fields: Any) -> R:
        return await self._client.call(method, method.params(agent_id=self._agent_id, **fields))
