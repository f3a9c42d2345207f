"""Teammates, their mail and their task board. `agentId` names any member of the team."""

from typing import Literal

from pydantic import Field

from agentls_protocol.wire import AgentRef, Name, Wire

TaskStatus = Literal["pending", "in_progress", "completed", "cancelled"]
MailKind = Literal["message", "request", "plan_approval", "shutdown", "reply"]


class SpawnParams(AgentRef):
    name: Name
    profile: str
    prompt: str | None = None
    auto_claim: bool = False
    retire_when_idle: bool = False
    draft: bool = False


class SendMailParams(AgentRef):
    to: str
    """A member's name, `lead`, or `*` for all."""
    text: str
    kind: Literal["message", "request", "plan_approval", "shutdown"] = "message"


class Mail(Wire):
    mail_id: str
    sender: str
    """A member's name, or `user`."""
    to: str
    kind: MailKind
    text: str
    reply_to: str | None = None
    approved: bool | None = None
    delivered: bool
    sent_at: float


class Mails(Wire):
    mail: list[Mail]


class ReplyParams(AgentRef):
    mail_id: str
    text: str = ""
    approve: bool | None = None


class WaitReplyParams(AgentRef):
    mail_id: str
    timeout: float | None = Field(default=None, gt=0)


class Task(Wire):
    task_id: str
    title: str
    description: str = ""
    status: TaskStatus
    owner: str | None = None
    depends_on: list[str]
    blocked: bool


class Tasks(Wire):
    tasks: list[Task]


class CreateTaskParams(AgentRef):
    title: str = Field(min_length=1, max_length=500)
    description: str = Field(default="", max_length=20_000)
    depends_on: list[str] = Field(default_factory=list, max_length=200)
    task_id: Name | None = None


class ClaimTaskParams(AgentRef):
    task_id: str | None = None
    """By default the first task that is ready."""


class UpdateTaskParams(AgentRef):
    task_id: str
    status: TaskStatus | None = None
    owner: str | None = None
    depends_on: list[str] | None = Field(default=None, max_length=200)
