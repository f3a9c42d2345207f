"""Talking, and the microphone in the status bar."""

from types import SimpleNamespace

from tests.support.live_server import OpenAIServer, tone
from tests.support.sound import virtual_sound
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_talking_starts_and_ends_and_the_microphone_is_always_shown(window):
    config = window.user.config_dir / "config.yaml"
    before = config.read_text() if config.exists() else ""
    apart = SimpleNamespace(env=dict(window.user.env))
    async with OpenAIServer(window.data) as live, virtual_sound(apart) as sound:
        live.play(["I hear you."], heard=["Hello there"])
        config.write_text(f"{before}\nlive_model: {live.model}")
        window.configure(env=live.env | sound.env, model="openai-chat:other")
        try:
            await expect(window.button("Model: other")).to_be_visible()
            await expect(window.status.locator(".codicon-hubot")).to_be_visible()
            await window.command("Talk, or Switch the Microphone")
            await expect(window.status).to_contain_text("Microphone on")
            await sound.until_there_are(1, "source-outputs")
            await sound.speak(tone(0.5))
            await expect(window.turn).to_contain_text("Hello there")
            await expect(window.turn).to_contain_text("I hear you.")
            await window.status.get_by_text("Microphone on").click()
            await expect(window.status).to_contain_text("Microphone off")
            await sound.until_there_are(0, "source-outputs")
            await window.command("End the Live Conversation")
            await expect(window.status).not_to_contain_text("Microphone")
            await live.until(lambda: live.sessions[0].closed)
        finally:  # The other tests share this window.
            config.write_text(before)
            window.configure()
            await window.new_chat()
            await window.is_connected()
