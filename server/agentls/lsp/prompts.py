"""The questions that a plain client's user is asked, and how an approval reads."""

import json
import logging
from collections.abc import Sequence

from lsprotocol import types

from agentls.lsp.abilities import lookup
from agentls.lsp.peer import Peer
from agentls.lsp.wording import excerpt, inert, one_line, visible
from agentls.system.display import fenced
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.configuration import TrustStatus
from agentls_protocol.errors import AgentlsError

logger = logging.getLogger(__name__)

PROMPT_LINES = 16
PROMPT_CHARACTERS = 2000
TRUST_CHARACTERS = 4000
MAX_OPTIONS = 10


def headline(approval: Approval) -> str:
    return f"{one_line(approval.agent_name, 40)}: {one_line(approval.title, 300)}"


def summary(approval: Approval) -> str:
    """For a prompt or a diagnostic. What does not fit is counted, never dropped in silence."""
    lines, detail = _heading(approval), _detail(approval)
    if not lines[0].endswith(detail):
        lines.append(excerpt(detail, PROMPT_LINES, PROMPT_CHARACTERS))
    return "\n".join(lines)


def in_full(approval: Approval) -> str:
    """As Markdown."""
    language = "diff" if approval.diff else "sh" if approval.command else ""
    body = fenced(visible(_detail(approval) or approval.title), language)
    return "\n\n".join([inert("\n\n".join(_heading(approval))), body])


def choices(approval: Approval) -> dict[str, Answer]:
    """The refusal comes first, since in Emacs a bare Enter picks the first."""
    if approval.kind == "question":
        answers = {"Skip": Answer(decision="deny")}
        for number, option in enumerate((approval.options or [])[:MAX_OPTIONS], 1):
            title = one_line(option)
            title = f"{title} ({number})" if title in answers else title
            answers[title] = Answer(decision="allow", answer=option)
        return answers
    if approval.kind == "plan":
        return {
            "Refuse": Answer(decision="deny"),
            "Accept, and ask": Answer(decision="allow", mode="ask"),
            "Accept, in auto": Answer(decision="allow", mode="auto"),
        }
    answers = {"Deny": Answer(decision="deny"), "Allow": Answer(decision="allow")}
    if approval.can_remember:
        answers["Allow for this agent"] = Answer(decision="allow", remember="agent")
    return answers


class Prompts:
    def __init__(self, peer: Peer, *, can_prompt: bool) -> None:
        self._peer, self._can_prompt = peer, can_prompt

    async def approval(self, approval: Approval) -> Answer | None:
        if approval.kind == "deferred":
            return None
        answers = choices(approval)
        if self._can_prompt and len(answers) > 1:
            try:
                return answers.get(await self._choose(summary(approval), list(answers)))
            except AgentlsError as error:
                logger.info("The client showed no prompt: %s", error.message)
        self._peer.show("warning", f"{headline(approval)} (answer with a code action)")
        return None

    async def trust(self, status: TrustStatus) -> bool:
        folder = uri_to_path(status.workspace) or status.workspace
        state = "now asks for more" if status.state == "changed" else "is not trusted yet"
        intro = f"The agentls configuration of {folder} {state}."
        asks = "".join(f"\n- {' '.join(ask.split())}" for ask in status.asks)
        # Nobody should agree to a list that they were shown only a part of.
        if self._can_prompt and len(asks) <= TRUST_CHARACTERS:
            try:
                return await self._choose(intro + asks, ["Not now", "Trust"]) == "Trust"
            except AgentlsError as error:
                logger.info("The client showed no prompt: %s", error.message)
        self._peer.show("warning", f"{intro} Run `agentls trust` there to use it.")
        return False

    async def _choose(self, message: str, titles: Sequence[str]) -> str:
        actions = [types.MessageActionItem(title) for title in titles]
        params = types.ShowMessageRequestParams(types.MessageType.Warning, inert(message), actions)
        title = lookup(await self._peer.ask(types.WINDOW_SHOW_MESSAGE_REQUEST, params), "title")
        return title if isinstance(title, str) else ""


def _heading(approval: Approval) -> list[str]:
    reason = excerpt(approval.reason, PROMPT_LINES, PROMPT_CHARACTERS)
    covers = approval.covers and f"“For this agent” allows {one_line(approval.covers, 300)}."
    return [headline(approval), *filter(None, [reason, covers])]


def _detail(approval: Approval) -> str:
    if approval.kind == "question":
        return approval.title
    if approval.kind == "plan":
        return str(approval.args["plan"])
    arguments = json.dumps(approval.args, ensure_ascii=False) if approval.args else ""
    return approval.diff or approval.command or arguments
