"""Triggers, teams, what the editor knows, and a daemon that dies."""

import pytest

from tests.support.model_server import Held, Text, ToolCalls
from tests.support.neovim import BOTH_VERSIONS

pytestmark = pytest.mark.editor

WATCHER = """\
extends: review
triggers:
  - {name: saves, files: ["*.txt"], prompt: Review this., debounce: 0.1}
"""

# A language server inside Neovim, whose only answer is the position that it was asked about.
ECHO_SERVER = """
vim.api.nvim_create_autocmd("BufReadPost", { callback = function(event)
  vim.lsp.start({ name = "echo", cmd = function()
    return {
      request = function(method, params, reply)
        local at = params and params.position
        reply(nil, method == "initialize" and { capabilities = { definitionProvider = true } }
          or at and { uri = params.textDocument.uri, range = { start = at, ["end"] = at } })
        return true, 1
      end,
      notify = function() return true end,
      is_closing = function() return false end,
      terminate = function() end,
    }
  end }, { bufnr = event.buf })
  vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), event.buf, {
    { lnum = 0, col = 0, message = "Unused import" },
  })
end })
"""


@BOTH_VERSIONS
@pytest.mark.usefixtures("flat_usage")
async def test_a_save_yields_a_finding_and_its_quick_fix(nvim, model, ws):
    (ws / "a.txt").write_text("first\n")
    (ws / ".agentls/agents").mkdir(parents=True)
    (ws / ".agentls/agents/watch.yaml").write_text(WATCHER)
    finding = {"path": "a.txt", "line": 2, "message": "A typo", "old": "teh", "new": "the"}
    model.play([ToolCalls.one("report_findings", findings=[finding]), "One typo.", "It is t-h-e."])
    await nvim.launch("a.txt")
    await nvim.shows("waits for :Agent trust")
    nvim.command("Agent trust")
    await nvim.shows(r"• .*\*\.txt")
    nvim.keys("ga")
    await nvim.shows("is trusted")
    nvim.command("Agent agents")
    await nvim.shows("watch/saves")

    nvim.keys("<C-w>poteh<Esc>:write<CR>")
    await nvim.shows("^W teh")
    await nvim.shows("40 tokens today")
    nvim.keys("<C-w>j/watch.saves<CR>p")
    await nvim.shows("paused")
    nvim.keys("<C-w>p")
    nvim.command("Agent trigger explain")
    await nvim.shows("│ watch/saves .*paused")
    nvim.keys("q")
    nvim.command("Agent findings")
    await nvim.shows(r"a.txt\|2 warning\| A typo")
    nvim.keys("<CR>gra")
    await nvim.choose("Explain: A typo")
    await nvim.shows("It is t-h-e")
    nvim.keys("gra")
    await nvim.choose("Fix: A typo")
    await nvim.has_lines("a.txt", ["first", "the"])
    await nvim.holds("#vim.diagnostic.get() == 0 and #vim.fn.getqflist() == 0")


async def test_the_model_gets_the_editors_diagnostics_and_definitions(nvim, model, ws):
    (ws / "a.txt").write_text("import os\n")
    (ws / "closed.txt").write_text("first\n😀 total\n")
    define = ("find_definition", {"path": "closed.txt", "line": 2, "symbol": "total"})
    model.play([ToolCalls([define, ("get_diagnostics", {"path": "a.txt"})]), "Done."])
    await nvim.launch("a.txt", init=ECHO_SERVER)
    nvim.command("Agent chat Go")
    definition, diagnostics = (await model.request(2)).results
    assert "closed.txt:2" in definition
    assert "Unused import" in diagnostics


@pytest.mark.usefixtures("flat_usage")
async def test_the_tree_shows_a_sub_agent_and_the_board_its_tasks(own_nvim, own_user, model, ws):
    nvim = own_nvim
    own_user.write_config(
        "agents/boss.yaml", "extends: code\nsubagents: [code]\nteam: {profiles: [code]}\n"
    )
    held = Held(ToolCalls.one("create_file", path="child.txt", content="x\n"))
    delegate = ToolCalls.one("start_subagent", profile="code", task="Write child.txt")
    model.play([delegate, held, "Child done.", "All done.", "Hello."], default="Fine.")
    await nvim.launch()
    nvim.command("Agent new boss")
    await nvim.shows("boss · scripted")
    nvim.keys("Delegate<C-s>")
    nvim.command("Agent agents")
    await nvim.shows("^ {5}● code")
    nvim.keys("Gs")
    await nvim.answer("Steer", "Be brief")
    held.release()
    await nvim.shows("┃ From code")
    await nvim.shows("◆ Write child.txt")
    nvim.keys("ggj<CR>")
    await nvim.shows("keep hunk")
    nvim.keys("ga")
    await nvim.shows("All done")
    await nvim.shows("^ {5}✓ code.*40 tokens")
    assert "Be brief" in model.requests[2].prompts

    nvim.keys("G<CR>")
    await nvim.shows("│ +Child done")
    nvim.keys("k<CR>")
    await nvim.shows("All done")
    nvim.command("Agent task Ship it")
    await nvim.shows("○ Ship it")
    nvim.keys("G<CR>")
    await nvim.choose("completed")
    await nvim.shows("✓ Ship it")
    nvim.command("Agent teammate ann code Say hello")
    await nvim.shows("^ {5}✓ ann.*tokens")
    nvim.command("Agent mail ann Thank you")
    await nvim.shows("user → ann")


async def test_a_lost_daemon_is_reached_again_with_nothing_missed(own_nvim, own_user, model, ws):
    nvim = own_nvim
    (ws / "a.txt").write_text("a\n")
    look = ToolCalls.one("view_file", path="a.txt")
    change = ToolCalls.one("edit_file", path="a.txt", old="a\n", new="b\n")
    model.play(["Before.", Held(Text(["Void", " too"]), after=1), look, change, "After."])
    await nvim.launch("a.txt")
    nvim.keys("omine<Esc>")
    nvim.command("Agent chat One")
    await nvim.shows("── done")
    nvim.command("Agent chat Two")
    await nvim.shows("Void")
    await own_user.kill_server(await own_user.editor(ws))
    await nvim.shows("interrupted. :Agent continue")
    nvim.command("Agent continue")
    await nvim.shows("1 waiting")
    assert "mine" in model.requests[3].results[0]

    nvim.command("Agent restart")
    await nvim.holds("(vim.lsp.get_clients({ bufnr = 0 })[1] or {}).id == 2")
    nvim.command("Agent next")
    await nvim.shows("keep hunk")
    nvim.keys("ga")
    await nvim.shows("After")
    assert nvim.lines("a.txt") == ["b", "mine"]
    counts = [nvim.chat.count(part) for part in ("Before.", "Two", "Void", "✓ Edit", "After.")]
    assert counts == [1, 1, 0, 1, 1]
