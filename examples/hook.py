"""Keep the agent from opening vendored files, and send it back to work if it names no file."""

import asyncio
from pathlib import PurePath

from agentls_client import Client, hook
from agentls_protocol.extensions import HookCall, HookReply


@hook("before_tool", tool="view_file")
def skip_vendored(call: HookCall) -> HookReply | None:
    if call.args and "vendor" in PurePath(call.args["path"]).parts:
        return HookReply(deny="That is not our code. Look elsewhere.")
    return None


@hook("stop")
def demand_a_source(call: HookCall) -> HookReply | None:
    if "Source:" not in (call.text or ""):
        return HookReply(prompt="End your answer with `Source:` and the file that shows it.")
    return None


async def main() -> None:
    async with Client() as client:
        agent = await client.create(policy="read_only", hooks=[skip_vendored, demand_a_source])
        print(await agent.ask("How does this project handle errors?", str))


asyncio.run(main())
