"""The microphone and the speakers, through sounddevice."""

import asyncio
import importlib
import threading
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import BYTES_PER_SECOND, SAMPLE_RATE

BLOCK_FRAMES = SAMPLE_RATE // 50
MAX_WAITING_BLOCKS = 1500
MAX_UNPLAYED_BYTES = 600 * BYTES_PER_SECOND
_FORMAT = {"samplerate": SAMPLE_RATE, "channels": 1, "dtype": "int16"}
_OTHERWISE = "--text, or --input with --output, needs none."


class Devices:
    def __init__(self, *, microphone: bool, speakers: bool) -> None:
        """Raises unless those that are wanted are there."""
        self._sound = sound = _sounddevice()
        self._unplayed = bytearray()
        self._lock = threading.Lock()
        if microphone:
            with self._explained("microphone"):
                sound.check_input_settings(**_FORMAT)
        if speakers:
            with self._explained("speaker"):
                sound.check_output_settings(**_FORMAT)

    async def record(self) -> AsyncGenerator[bytes]:
        """The microphone is open for as long as this is read, and no longer."""
        loop, blocks = asyncio.get_running_loop(), asyncio.Queue[bytes](MAX_WAITING_BLOCKS)

        def keep(block: bytes) -> None:
            with suppress(asyncio.QueueFull):
                blocks.put_nowait(block)

        def hand_over(data: bytes = b"", *_: object) -> None:
            loop.call_soon_threadsafe(keep, bytes(data))

        with self._explained("microphone"):
            stream = self._sound.RawInputStream(
                **_FORMAT,
                blocksize=BLOCK_FRAMES,
                callback=hand_over,
                finished_callback=hand_over,
            )
            with stream:
                while block := await blocks.get():
                    yield block
        raise AgentlsError("not_found", "The microphone is gone.")

    @contextmanager
    def playing(self) -> Iterator[None]:
        with self._explained("speaker"):
            stream = self._sound.RawOutputStream(
                **_FORMAT, blocksize=BLOCK_FRAMES, callback=self._fill
            )
        with stream:
            yield

    def play(self, audio: bytes | None) -> None:
        """None drops what is not played yet."""
        with self._lock:
            if audio is None:
                self._unplayed.clear()
            elif len(self._unplayed) < MAX_UNPLAYED_BYTES:
                self._unplayed += audio

    async def played(self) -> None:
        await asyncio.sleep(len(self._unplayed) / BYTES_PER_SECOND)

    def _fill(self, out: memoryview, *_: object) -> None:
        with self._lock:
            out[:] = bytes(self._unplayed[: len(out)].ljust(len(out), b"\0"))
            del self._unplayed[: len(out)]

    @contextmanager
    def _explained(self, device: str) -> Iterator[None]:
        try:
            yield
        except (self._sound.PortAudioError, ValueError) as error:
            message = f"There is no {device} that works ({error}). {_OTHERWISE}"
            raise AgentlsError("not_found", message) from None


def _sounddevice() -> Any:
    try:
        return importlib.import_module("sounddevice")
    except ImportError:
        missing = "the extra `voice`. Install agentls again as `agentls[voice]`"
    except OSError:
        missing = "the PortAudio library. On Debian: `apt install libportaudio2`"
    raise AgentlsError("bad_config", f"Audio devices need {missing}. {_OTHERWISE}")
