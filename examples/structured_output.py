"""Get the answer as an instance of a pydantic class. Run it in any project."""

import asyncio

from pydantic import BaseModel

from agentls_client import Client


class Summary(BaseModel):
    purpose: str
    languages: list[str]


async def main() -> None:
    async with Client() as client:
        agent = await client.create(policy="read_only")
        summary = await agent.ask("Describe this project.", Summary)
    print(f"{summary.purpose!r}, written in {summary.languages}")


asyncio.run(main())
