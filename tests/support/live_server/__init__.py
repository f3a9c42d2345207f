"""Loopback servers that speak OpenAI Realtime and Gemini Live, with a scripted model.

The frames and their order follow the recordings in pydantic-ai's repository. Those hold no
interruption, `goAway` or drop, which follow the providers' SDKs.

    async with OpenAIServer(folder) as live:
        live.play([Say("Hello."), Use("view_file", path="a.txt")], heard=["Hi", "Read it"])

Each response takes the script's next step. A sound followed by a pause is the next of `heard`.
"""

from .gemini import GeminiServer
from .openai import OpenAIServer
from .server import Say, Use, tone

SERVERS = {"openai": OpenAIServer, "gemini": GeminiServer}

__all__ = ["SERVERS", "GeminiServer", "OpenAIServer", "Say", "Use", "tone"]
