"""Ask a live model in writing, and keep its spoken answer. Set `live_model` first."""

import asyncio
import wave

from agentls_client import Client
from agentls_protocol.talk import SAMPLE_RATE


async def main() -> None:
    async with Client() as client:
        agent = await client.create(policy="read_only")
        async with agent.talk(paced=False) as talk:
            # To ask aloud instead: `await talk.send(audio)`.
            print((await agent.prompt("In one sentence, what is this project?")).text)
            await talk.finish()
            audio = b"".join([piece async for piece in talk if piece])
    with wave.open("answer.wav", "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(audio)


asyncio.run(main())
