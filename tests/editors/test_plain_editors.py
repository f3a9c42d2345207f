"""Helix, Neovim and Emacs with no plugin, driven by their keys."""

import asyncio
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.model_server import ToolCalls
from tests.support.programs import program, require
from tests.support.rpc import PATIENCE
from tests.support.terminal import GUIDE, Terminal

pytestmark = pytest.mark.editor

ON_SAVE = 'extends: review\ntriggers: [{files: ["**/*.py"], prompt: Review these changes.}]\n'
START = "print('é😀', 1 / 2)\n"
TYPED = "# typed\n"
FINDING = {"path": "a.py", "line": 2, "message": "Wrong divisor", "old": "1 / 2", "new": "1 / 3"}


class Helix(Terminal):
    mark = "● 1"
    prompts = False

    async def open(self):
        self.start(".config/helix/languages.toml", "toml", program("hx"), "a.py")

    async def insert_first_line(self):
        self.type(f"ggO{TYPED.strip()}")
        self.press("Escape")
        await self.shows("NOR .*\\[\\+\\]")
        self.type("j")

    def save(self):
        self.enter(":w")

    async def act(self, title):
        self.type(" a")
        await self.shows("Undo the agents")
        lines = self.screen.splitlines()
        wanted = next(n for n, line in enumerate(lines) if title in line)
        first = next(n for n, line in enumerate(lines) if re.search("Fix:|Show the|Change", line))
        self.press(*["Down"] * (wanted - first), "Enter")

    async def read(self, text):
        await self.shows("in full")
        self.type(" k")
        await self.shows(text)


class Neovim(Terminal):
    mark = "^W "
    prompts = True

    async def open(self):
        self.start(".config/nvim/init.lua", "lua", program("nvim"), "a.py")

    async def insert_first_line(self):
        self.type(f"ggO{TYPED.strip()}")
        self.press("Escape", "j")

    def save(self):
        self.enter(":w")

    async def act(self, title):
        self.press("C-l")  # Dismisses "Press ENTER".
        self.type("gra")
        await self.choose(title)

    async def choose(self, title):
        await self.shows("Type number")
        self.enter((await self.shows(f"^(\\d+): {re.escape(title)}"))[1])

    async def read(self, text):
        await self.shows(text)


class Emacs(Terminal):
    mark = r"Flymake\S*\[0 1"
    prompts = False

    async def open(self):
        probe = [program("emacs"), "--batch", "-f", "package-initialize", "-l", "eglot"]
        require(subprocess.run(probe, capture_output=True).returncode == 0, "eglot")
        # With a new HOME, Emacs would compile its packages on each run.
        self.write(".emacs.d/early-init.el", "(setq native-comp-deferred-compilation nil)")
        self.start(".emacs.d/init.el", "elisp", program("emacs"), "-nw", "--no-splash", "a.py")

    async def insert_first_line(self):
        self.type(TYPED.strip())
        self.press("C-q", "C-j")

    def save(self):
        self.press("C-x", "C-s")

    async def act(self, title):
        self.press("M-x")
        self.enter("eglot-code-actions")
        await self.shows("Pick an action")
        for word in title.split(" "):  # A bare space would complete a word.
            self.type(word)
            self.press("C-q", "Space")
        self.press("BSpace", "Tab", "Enter")

    async def read(self, text):
        await self.shows("in full|" + text)
        self.press("C-f")
        await self.shows(text)


async def until_agents_see_the_typing(user, ws, model):
    script = await user.editor(ws, options={"triggers": False})
    model.default = lambda request: str(TYPED.strip() in request.prompts[-1])
    agent = await script.create(profile="ask")
    content = [{"type": "file", "uri": script.uri("a.py")}]
    async with asyncio.timeout(PATIENCE):
        while (await script.prompt(agent, content))["text"] != "True":
            await asyncio.sleep(0.2)
    await script.call("trigger/list")  # Its reply means that watching has begun.
    model.play([])


@pytest.fixture(params=[Helix, Neovim, Emacs])
async def terminal(request, user, ws, model):
    """With a review on save, and the cursor in a.py below a line that is not saved."""
    (ws / "a.py").write_text(START)
    (ws / ".agentls/agents").mkdir(parents=True)
    (ws / ".agentls/agents/on-save.yaml").write_text(ON_SAVE)
    await user.trust(ws)
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        terminal = request.param(user, ws, Path(folder))
        try:
            await terminal.open()
            await terminal.shows("print")
            await terminal.insert_first_line()
            await until_agents_see_the_typing(user, ws, model)
            yield terminal
        finally:
            terminal.close()


async def test_a_save_leads_to_a_diagnostic_whose_fix_changes_the_buffer(terminal, ws, model):
    model.play([ToolCalls.one("report_findings", findings=[FINDING]), "One fault."], "Fine.")
    terminal.save()
    await terminal.shows(terminal.mark)
    await terminal.act("Fix: Wrong divisor")
    await terminal.shows("1 / 3")
    assert (ws / "a.py").read_text() == TYPED + START
    terminal.save()
    await terminal.saved("a.py", TYPED + START.replace("2", "3"))


async def test_a_change_is_approved_and_undone_and_an_answer_is_read(terminal, ws, model):
    edit = ToolCalls.one("edit_file", path="a.py", old="1 / 2", new="0.5")
    model.play([edit, "Folded it.", "It prints a half."])
    await terminal.act("Change the selection as")
    if terminal.prompts:
        await terminal.choose("Allow")
    else:
        await terminal.shows(terminal.mark)
        await terminal.act("Allow (")
    await terminal.shows(r"', 0\.5\)")
    await terminal.shows("Folded it")
    assert (ws / "a.py").read_text() == START

    await terminal.act("Undo the agents")
    await terminal.shows("Undid")
    await terminal.shows("1 / 2")
    await terminal.act("Explain the selection")
    await terminal.read("It prints a half")

    model.add("It is not slow.")
    example = re.search(f"\\| {type(terminal).__name__} \\| `(M-: )?(.*)` \\|", GUIDE.read_text())
    terminal.press(*(example[1] or "").split())
    terminal.enter(example[2])
    await terminal.shows("It is not slow")
    assert "Why is this slow?" in model.requests[-1].prompts[0]


@pytest.mark.parametrize("terminal", [Neovim], indirect=True)
async def test_a_request_is_typed_in_a_file(terminal, model):
    model.play(["It prints a half."])
    await terminal.act("Ask about the selection")
    await terminal.shows("Type above this line")
    terminal.type("iWhat is it?")
    terminal.press("Escape")
    terminal.save()
    await terminal.shows("It prints a half")
    assert "What is it?" in model.requests[0].prompts[0]
    assert "1 / 2" in model.requests[0].text
