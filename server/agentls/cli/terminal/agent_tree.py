"""Agents as rows of a table, each under its parent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import ago, one_line, price
from agentls.cli.terminal.transcript import status_span
from agentls_protocol.agents import AgentInfo

HEAD = ("ID", "STATUS", "PROFILE", "ACTIVE", "SPENT", "NAME")
NUMBERS = ("SPENT",)


def agent_rows(agents: Sequence[AgentInfo]) -> list[Line]:
    listed = {agent.agent_id for agent in agents}
    children: defaultdict[str | None, list[AgentInfo]] = defaultdict(list)
    for agent in agents:
        children[agent.parent_id if agent.parent_id in listed else None].append(agent)

    def below(parent: AgentInfo, indent: str) -> Iterator[Line]:
        family = sorted(children[parent.agent_id], key=lambda agent: agent.created_at)
        for child in family:
            last = child is family[-1]
            yield _row(child, indent + ("└ " if last else "├ "))
            yield from below(child, indent + ("  " if last else "│ "))

    return [row for top in children[None] for row in (_row(top, ""), *below(top, ""))]


def _row(agent: AgentInfo, branch: str) -> Line:
    step = f" · {one_line(agent.step)}" if agent.step else ""
    return [
        (agent.agent_id, "cyan"),
        status_span(agent.status),
        one_line(agent.profile, 20) + (" (draft)" if agent.draft else ""),
        (ago(agent.updated_at), "dim"),
        price(agent.usage),
        branch + one_line(agent.name, 40 if step else 200) + step,
    ]
