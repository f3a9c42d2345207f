"""Allow edits to Markdown files, and refuse everything else with a reason."""

import asyncio

from agentls_client import Client
from agentls_protocol.approvals import Answer, Approval


def decide(approval: Approval) -> Answer:
    edits_docs = approval.changes and all(
        change.kind in ("create", "edit") and change.path.endswith(".md")
        for change in approval.changes
    )
    if edits_docs and not approval.needs_person:
        return Answer(decision="allow")
    return Answer(decision="deny", reason="Change only Markdown files.")


async def main() -> None:
    async with Client() as client:
        agent = await client.create(policy="workspace_only", on_approval=decide)
        print(await agent.ask("Fix the spelling mistakes in the docs.", str))


asyncio.run(main())
