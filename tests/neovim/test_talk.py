import pytest

from tests.support.live_server import OpenAIServer, tone
from tests.support.sound import virtual_sound

pytestmark = pytest.mark.editor


async def test_talking_starts_and_ends_and_the_microphone_is_always_shown(own_nvim, own_user, ws):
    nvim = own_nvim
    async with OpenAIServer(ws.parent) as live, virtual_sound(own_user) as sound:
        live.play(["I hear you."], heard=["Hello there"])
        nvim.env |= live.env | sound.env
        await nvim.launch()
        nvim.command("Agent")
        await nvim.shows("ask · code")
        nvim.keys("<Esc>:Agent talk<CR>")
        await nvim.shows("No live model is set")
        nvim.keys("<CR>")

        own_user.write_config("config.yaml", f"live_model: {live.model}")
        nvim.keys(":Agent talk<CR>")
        await nvim.shows("Microphone on")
        await sound.until_there_are(1, "source-outputs")
        await sound.speak(tone(0.5))
        await nvim.shows("Hello there")
        await nvim.shows("I hear you")
        nvim.keys(":tabnew<CR>:only<CR>")
        await nvim.hides("I hear you")
        await nvim.shows("Microphone on")
        nvim.keys(":Agent talk<CR>")
        await nvim.shows("Microphone off")
        await sound.until_there_are(0, "source-outputs")
        nvim.keys(":Agent talk end<CR>")
        await nvim.hides("Microphone")
        await live.until(lambda: live.sessions[0].closed)
