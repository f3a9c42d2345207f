"""What was queued for a turn that the user cancelled must not run after the next prompt."""

from agentls.cli.terminal.screen import Screen
from agentls_client import Agent


async def hand_back_queue(agent: Agent, screen: Screen) -> None:
    for message in await agent.take_queued():
        names = "".join(f" + {one.name}" for one in message.attachments)
        screen.say(("Not sent: ", "dim"), message.text + names)
