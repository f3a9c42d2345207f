"""Give the agent a tool that runs in this script, and reports its progress."""

import asyncio
import shutil

from agentls_client import Client, ToolCall, tool
from agentls_protocol.events import ToolOutput


@tool
def find_programs(names: list[str], call: ToolCall) -> dict[str, bool]:
    """Say which of these programs are installed."""
    found = {}
    for name in names:
        call.progress(f"looking for {name}\n")
        found[name] = shutil.which(name) is not None
    return found


async def main() -> None:
    async with Client() as client:
        agent = await client.create(policy="read_only", tools=[find_programs])
        turn = agent.prompt("Are the tools that this project needs installed?")
        async for event in turn:
            if isinstance(event, ToolOutput):
                print(event.text, end="")
        print((await turn).text)


asyncio.run(main())
