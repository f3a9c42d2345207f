"""Talking with an agent. Audio is mono 16-bit little-endian PCM at 24 kHz, in both directions."""

from pydantic import Field

from agentls_protocol.wire import AgentRef, ErrorInfo, Wire

SAMPLE_RATE = 24_000
BYTES_PER_SECOND = 2 * SAMPLE_RATE
MAX_CHUNK_BYTES = 3 * BYTES_PER_SECOND


class StartTalkParams(AgentRef):
    model: str | None = None
    """By default the `live_model` of the agent's profile, or else of the settings."""
    paced: bool = True
    """The client plays the audio in real time. Otherwise it counts as heard once it is sent."""


class TalkStarted(Wire):
    model: str


class StopTalkParams(AgentRef):
    graceful: bool = False
    """First wait until all that was said is answered."""


class MicrophoneParams(AgentRef):
    on: bool


class TalkInput(AgentRef):
    data: str = Field(max_length=MAX_CHUNK_BYTES // 3 * 4)
    """Base64, of at most three seconds."""


class TalkOutput(Wire):
    agent_id: str
    data: str
    """Base64."""


class TalkSilenced(Wire):
    agent_id: str


class TalkEnded(Wire):
    agent_id: str
    error: ErrorInfo | None = None
