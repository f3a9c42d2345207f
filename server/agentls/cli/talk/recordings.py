"""WAV files in the place of the microphone and the speakers."""

import audioop
import os
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import SAMPLE_RATE

MAX_SECONDS = 3600
MIN_RATE = 4000


def read_wav(path: str) -> bytes:
    """As the protocol's audio, whatever the file's rate and width."""
    try:
        with wave.open(path) as file:
            channels, width, rate, frames = file.getparams()[:4]
            if channels > 2 or rate < MIN_RATE:
                raise wave.Error(f"it has {channels} channels at {rate} Hz")
            audio = file.readframes(min(frames, rate * MAX_SECONDS))
            longer = bool(file.readframes(1))
    except (wave.Error, EOFError) as error:
        message = (
            f"{path} is not a WAV file of mono or stereo PCM: {str(error) or 'it is cut off'}."
        )
        raise AgentlsError("invalid_params", message) from None
    except OSError as error:
        raise AgentlsError("invalid_params", f"Cannot read {path}: {error.strerror}.") from None
    if longer:
        raise AgentlsError("too_large", f"{path} is longer than an hour, which is the limit.")
    if not (audio := audio[: len(audio) - len(audio) % (channels * width)]):
        raise AgentlsError("invalid_params", f"{path} holds no audio.")
    audio = audioop.lin2lin(audioop.bias(audio, 1, -128) if width == 1 else audio, width, 2)
    if channels == 2:
        audio = audioop.tomono(audio, 2, 0.5, 0.5)
    return audioop.ratecv(audio, 2, 1, rate, SAMPLE_RATE, None)[0]


def check_target(path: str, source: str | None) -> None:
    if source and os.path.exists(path) and os.path.samefile(path, source):
        raise AgentlsError("invalid_params", "--output would overwrite the file of --input.")


@contextmanager
def writing_wav(path: str) -> Iterator[Callable[[bytes | None], None]]:
    with open(path, "wb") as raw, wave.open(raw, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        yield lambda audio: file.writeframes(audio or b"")
