"""`agentls talk`."""

import asyncio
import re
import sys
import wave
from pathlib import Path

import pytest

from tests.support.live_server import Say, Use, tone
from tests.support.sound import virtual_sound, write_wav
from tests.support.terminal import Terminal


async def test_lines_of_text_are_answered_one_by_one(live, user, ws):
    live.play(["One.", Use("create_file", path="a.txt", content="a"), "Two."])
    flags = ["--text", "--model", live.model, "--profile", "code"]
    done = await user.run("talk", *flags, cwd=ws, input="\ufefffirst\r\n\nsecond")
    assert done.returncode == 3 and "Refused, with nobody to ask" in done.stderr, done.stderr
    assert done.stdout.index("One.") < done.stdout.index("second") < done.stdout.index("Two.")
    assert live.sessions[0].texts("user") == ["first", "second"] and not (ws / "a.txt").exists()


@pytest.mark.parametrize("provider", ["gemini"])
async def test_a_recording_is_answered_with_a_recording(live, user, ws):
    live.play([Say("Hello.", seconds=0.5)], heard=["Hi there"])
    write_wav(ws / "in.wav", tone(0.3, 200, rate=88_200), 44_100, 2)
    flags = ["--input", "in.wav", "--output", "out.wav", "--model", live.model]
    done = await user.run("talk", *flags, cwd=ws)
    assert done.returncode == 0 and "Hi there" in done.stdout and "Hello." in done.stdout, done
    assert live.sessions[0].audio_bytes == pytest.approx(2.3 * 32_000, abs=8)
    with wave.open(str(ws / "out.wav")) as file:
        assert file.getframerate() == 24_000 and file.readframes(10**6) == live.voice * 5


async def test_what_is_missing_is_named(live, user, ws, tmp_path):
    (ws / "song.wav").write_bytes(b"ID3 not a wave")
    write_wav(ws / "in.wav", tone(0.1))
    (tmp_path / "sounddevice.py").write_text("raise ImportError")
    text = ["--text", "--model"]
    for flags, env, complaint in [
        (["--text"], {}, "No live model is set"),
        ([*text, "openai:gpt-5"], {}, "openai:gpt-5 is not a live model"),
        ([*text, live.model], {"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None}, "OPENAI_API_KEY"),
        (["--open-mic"], {"PYTHONPATH": str(tmp_path)}, "agentls[voice]"),
        (["--input", "song.wav"], {}, "song.wav is not a WAV file"),
        (["--input", "in.wav", "--output", "./in.wav"], {}, "would overwrite"),
    ]:
        done = await user.run("talk", *flags, cwd=ws, env=env)
        assert done.returncode and complaint in done.stderr, done
    assert "agent-" not in (await user.run("agents", cwd=ws)).stdout


@pytest.mark.editor
async def test_push_to_talk_through_the_real_audio_library(live, user, ws, tmp_path):
    create = Use("create_file", path="a.txt", content="one\n")
    live.play([Say("I hear you.", seconds=1), create, *["Written."] * 2], ["Hello", "Write it"])
    async with virtual_sound(user) as sound, sound.overhearing() as pitch:
        deaf = {"PULSE_SERVER": f"unix:{tmp_path}/none"}
        assert "There is no microphone" in (await user.run("talk", cwd=ws, env=deaf)).stderr

        terminal = Terminal(user, ws, tmp_path)
        command = f"agentls talk --model {live.model} --profile code; echo ended $?; sleep 99"
        terminal._run("new-session", "-d", "-x", "100", "-y", "30", command)

        async def say():
            terminal.press("Space")
            await terminal.shows("Microphone on")
            await sound.until_there_are(2, "source-outputs")
            await sound.speak(tone(0.5))
            await live.until(lambda: not live.heard or live.sessions[0].audio_bytes)
            terminal.press("Space")

        try:
            await terminal.shows("Microphone off")
            assert len(await sound.listed("source-outputs")) == 1  # Only the test records.
            await say()
            assert await pitch() == pytest.approx(1000, abs=20)
            await terminal.shows(r"Hello[\s\S]*I hear you\.[\s\S]*Microphone off")
            await sound.until_there_are(1, "source-outputs")
            await say()
            await terminal.shows(r"\+one")
            await terminal.shows(r"\[y\]|y/")
            terminal.enter("y")
            await terminal.shows(r"Written\.[\s\S]*Microphone off")
            assert not re.search("Exception|unpriced", terminal.screen)
            terminal.press("q")
            await terminal.shows("ended 0")
        finally:
            terminal.close()
    assert (ws / "a.txt").read_text() == "one\n"


async def test_the_example_keeps_the_spoken_answer(live, user, ws):
    (ws / ".agentls").mkdir()
    (ws / ".agentls/config.yaml").write_text(f"live_model: {live.model}")
    assert "No live model" in (await user.run("talk", "--text", cwd=ws)).stderr  # Not yet trusted.
    await user.trust(ws)
    live.play(["A test."])
    example = Path(__file__).parents[2] / "examples/talk.py"
    process = await asyncio.create_subprocess_exec(
        sys.executable, example, cwd=ws, env=user.env, stdout=asyncio.subprocess.PIPE
    )
    assert (await process.communicate())[0] == b"A test.\n"
    assert (ws / "answer.wav").read_bytes().endswith(live.voice)
