"""A virtual microphone and a virtual speaker, in a PulseAudio server of the test's own."""

import array
import asyncio
import contextlib
import importlib.util
import subprocess
import tempfile
import wave
from pathlib import Path

from tests.support.programs import program, require
from tests.support.rpc import PATIENCE

POLL_SECONDS = 0.05


def write_wav(path, audio, rate=24_000, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(audio)
    return path


class Sound:
    def __init__(self, folder, env):
        self._folder = folder
        # Programs reach it through ALSA, as PortAudio does on a desktop.
        (folder / "alsa.conf").write_text("pcm.!default {type pulse}\nctl.!default {type pulse}\n")
        self.env = {
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_SOURCE": "microphone.monitor",
            "PULSE_SINK": "speaker",
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        }
        self.own_env = env | self.env | {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}

    async def start(self, *command, **streams):
        return await asyncio.create_subprocess_exec(
            program(command[0]), *map(str, command[1:]), env=self.own_env, **streams
        )

    async def listed(self, kind):
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = await self.start("pactl", "list", "short", kind, **quiet)
        return (await process.communicate())[0].splitlines()

    async def until_there_are(self, count, kind):
        """`source-outputs` are the programs that record."""
        async with asyncio.timeout(PATIENCE):
            while len(await self.listed(kind)) != count:
                await asyncio.sleep(POLL_SECONDS)

    async def speak(self, audio):
        path = write_wav(self._folder / "spoken.wav", audio)
        assert await (await self.start("paplay", "--device=microphone", path)).wait() == 0

    @contextlib.asynccontextmanager
    async def overhearing(self):
        """Gives a function that waits for a sound from the speaker, and returns its pitch."""
        flags = ["--device=speaker.monitor", "--rate=24000", "--channels=1", "--latency-msec=50"]
        process = await self.start("parec", *flags, stdout=subprocess.PIPE)

        async def pitch():
            async with asyncio.timeout(PATIENCE):
                while True:
                    tenth = array.array("h", await process.stdout.readexactly(4800))
                    if all(max(tenth[n : n + 60]) > 1000 for n in range(0, 2400, 60)):
                        return 10 * sum(tenth[n - 1] < 0 <= tenth[n] for n in range(1, 2400))

        try:
            yield pitch
        finally:
            process.kill()
            await process.communicate()


@contextlib.asynccontextmanager
async def virtual_sound(user):
    """The programs that the user starts meanwhile have its devices."""
    require(importlib.util.find_spec("sounddevice"), "sounddevice")
    with tempfile.TemporaryDirectory(prefix="sound-") as name:  # A socket's path must be short.
        sound = Sound(Path(name), user.env)
        modules = [
            f"module-native-protocol-unix socket={name}/socket auth-anonymous=1",
            *(f"module-null-sink sink_name={one} norewinds=1" for one in ("microphone", "speaker")),
        ]
        flags = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"]
        loads = [f"--load={module}" for module in modules]
        server = await sound.start("pulseaudio", *flags, *loads, stderr=subprocess.DEVNULL)
        try:
            await sound.until_there_are(2, "sinks")
            user.env |= sound.env
            yield sound
        finally:
            server.kill()
            await server.wait()
