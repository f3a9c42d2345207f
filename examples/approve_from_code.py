"""Allow edits to Markdown files, and refuse everything else with a reason."""

import asyncio

from agentls_client import Client
from agentls_protocol.approvals import Answer, Approval


def decide(approval: Approval) -> Answer:
    changes = approval.changes or []
    docs = [c for c in changes if c.kind in ("create", "edit") and c.path.endswith(".md")]
    if docs and docs == changes and not approval.needs_person:
        return Answer(decision="allow")
    reason = "Change only Markdown files."
    if docs and not approval.needs_person:  # One approval may hold several files.
        hunks = [hunk.id for change in docs for hunk in change.hunks]
        return Answer(decision="allow", hunks=hunks, reason=reason)
    return Answer(decision="deny", reason=reason)


async def main() -> None:
    async with Client() as client:
        agent = await client.create(policy="workspace_only", on_approval=decide)
        print(await agent.ask("Fix the spelling mistakes in the docs.", str))


asyncio.run(main())
