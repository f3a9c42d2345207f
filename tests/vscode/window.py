"""A VS Code window, driven as a person would drive it."""

import contextlib
import os
import re
import subprocess

import pytest

from tests.support.model_server import ModelServer, Tokens
from tests.support.rpc import PATIENCE
from tests.support.user import AGENTLS, User, stop_daemon
from tests.vscode.launch import browser_page, code_server, write_json

if not os.environ.get("AGENTLS_TEST_REQUIRE"):
    pytest.importorskip("playwright")

from playwright.async_api import async_playwright, expect

expect.set_options(timeout=PATIENCE * 1000)

MODEL = "openai-chat:scripted"
TREES = re.compile("^(Agents|Triggers)")
IN_THE_WINDOW = [
    pytest.mark.editor,
    pytest.mark.xdist_group("vscode"),
    pytest.mark.asyncio(loop_scope="session"),
    pytest.mark.timeout(600),
]


@contextlib.asynccontextmanager
async def open_window(folder):
    ws, home, data = folder / "shop", folder / "home", folder / "data"
    with ModelServer() as model:
        model.usage = Tokens(10, 10)  # Several tests read the sum on the screen.
        user = User(home, folder, model.url)
        subprocess.run(["git", "init", "-q", "-b", "main", ws], env=user.env, check=True)
        # VS Code takes its PATH from a login shell, which drops ours.
        (home / ".local/bin").mkdir(parents=True)
        (home / ".local/bin/agentls").symlink_to(AGENTLS)
        # The model is a setting here, so that a test can take it away.
        env = {name: value for name, value in user.env.items() if name != "AGENTLS_MODEL"}
        try:
            async with (
                code_server(data, env) as address,
                async_playwright() as driver,
                browser_page(driver, env) as page,
            ):
                window = Window(page, data, ws, user, model)
                window.configure()
                await window.load(address)
                yield window
        finally:
            stop_daemon(home)
            await user.close()


class Window:
    def __init__(self, page, data, ws, user, model):
        self.page, self.data, self.ws, self.user, self.model = page, data, ws, user, model
        self.keyboard = page.keyboard
        self.chat = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.message = self.chat.get_by_label("Message", exact=True)
        self.turn = self.chat.locator(".turn").last
        self.approval = self.chat.locator(".approval")
        self.status = page.locator(".statusbar")
        self.tab = page.locator(".tab.active")
        self.editor = page.locator(".editor-instance > .monaco-editor .view-lines")
        self.proposal = page.locator(".monaco-diff-editor .editor.modified")
        self.picker = page.locator(".quick-input-widget")
        page.set_default_timeout(PATIENCE * 1000)

    async def load(self, address):
        await self.page.goto(f"{address}?folder={self.ws}")
        await expect(self.status).to_contain_text("agentls", timeout=180_000)
        await self.command("Open Chat")
        await self.is_connected()

    async def is_connected(self):
        await expect(self.status.locator(".codicon-hubot")).to_be_visible()
        await expect(self.button("Model: scripted")).to_be_visible()

    def configure(self, **settings):
        """Replace the extension's settings for this machine."""
        settings = {"model": MODEL} | settings
        named = {f"agentls.{name}": value for name, value in settings.items()}
        write_json(self.data / "Machine/settings.json", named)

    def write(self, name, text):
        path = self.ws / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def button(self, name):
        return self.chat.get_by_role("button", name=name, exact=True)

    def row(self, view, text):
        return (
            self.page.get_by_role("tree", name=view).get_by_role("treeitem").filter(has_text=text)
        )

    async def pick(self, label):
        name = self.picker.locator(".label-name").get_by_text(label, exact=True)
        await name.first.click()

    async def answer(self, title, text):
        """Fill in an input box."""
        heading = self.picker.locator(".quick-input-title")
        await expect(heading).to_have_text(title)
        await self.picker.locator(".quick-input-box input").fill(text)
        await self.keyboard.press("Enter")
        # Until the extension has taken the text, a click elsewhere would dismiss it.
        await expect(heading.filter(has_text=title)).to_be_hidden()

    async def quick_open(self, text):
        await self.page.locator(".command-center-center").click()
        await self.picker.locator(".quick-input-box input").fill(text)

    async def command(self, title, category="agentls"):
        label = f"{category}: {title}" if category else title
        await self.quick_open(f">{label}")
        await self.pick(label)

    async def open(self, name):
        await self.quick_open(str(self.ws / name))
        await self.pick(name.rpartition("/")[2])
        await expect(self.tab).to_contain_text(name.rpartition("/")[2])
        await expect(self.page.locator(".editor-instance > .monaco-editor.focused")).to_be_visible()

    async def expand(self, view):
        header = self.page.locator(".pane-header").filter(has_text=view)
        if await header.get_attribute("aria-expanded") == "false":
            await header.click()

    async def shows(self, *lines):
        """Wait until the active editor holds exactly these lines."""
        script = """([selector, wanted]) => {
            const lines = [...document.querySelectorAll(selector)];
            lines.sort((a, b) => a.offsetTop - b.offsetTop);
            const text = lines.map((line) => line.textContent).join("\\n");
            return text.replaceAll("\\u00a0", " ").trimEnd() === wanted;
        }"""
        selector = ".editor-instance > .monaco-editor .view-line"
        await self.page.wait_for_function(script, arg=[selector, "\n".join(lines)], polling=50)

    async def send(self, text, key="Enter"):
        await self.message.fill(text)
        await self.message.press(key)

    async def ask(self, text, *script):
        """Start a turn, and wait until the chat shows it."""
        self.model.play(script)
        await self.send(text)
        await expect(self.turn.locator(".prompt").first).to_contain_text(text)

    async def ends(self, status="completed"):
        await expect(self.turn).to_have_attribute("data-status", status)
        await expect(self.button("Stop (Escape)")).to_be_hidden()

    async def new_chat(self):
        await self.page.get_by_role("button", name="New Agent", exact=True).click()
        await expect(self.chat.locator(".welcome")).to_be_visible()

    async def choose_profile(self, name):
        await self.send("/profile")
        await self.pick(name)
        await expect(self.button(f"Profile: {name}")).to_be_visible()

    async def close_editors(self):
        tabs = self.page.locator(".tab")
        while count := await tabs.count():
            await self.command("Revert and Close Editor", "View")
            await expect(tabs).to_have_count(count - 1)

    async def reset(self):
        self.model.pages.clear()
        if await self.button("Stop (Escape)").is_visible():  # A failed test left it running.
            await self.button("Stop (Escape)").click()
        await self.close_editors()
        await self.new_chat()
        await self.message.fill("")
        if not await self.button("Profile: code").is_visible():
            await self.choose_profile("code")
        # The trees take their height from the chat.
        trees = self.page.locator(".pane-header.expanded").filter(has_text=TREES)
        for _ in range(await trees.count()):
            await trees.first.click()
