import json
import re
import shutil
import subprocess

import pytest

from tests.support.model_server import ToolCalls
from tests.support.neovim import BOTH_VERSIONS, REPOSITORY
from tests.support.user import AGENTLS

pytestmark = pytest.mark.editor

# Stands in for uv, which would download the server's dependencies.
UV = """#!/bin/sh
[ "$1" = pip ] || exit 0
test -f "${{5%?voice?}}/pyproject.toml" && mkdir -p "$4/bin" && ln -s {agentls} "$4/bin/agentls"
"""


async def test_first_run_leads_to_the_server_and_a_model(own_nvim, own_user, model):
    nvim = own_nvim
    nvim.write("bin/uv", UV.format(agentls=AGENTLS))
    (nvim.home / "bin/uv").chmod(0o755)
    config = own_user.write_config("config.yaml", "# Mine.\n")
    del nvim.env["AGENTLS_MODEL"], nvim.env["OPENAI_API_KEY"]
    model.play([ToolCalls.one("ping", word="hello"), "Hello."])
    await nvim.launch(init=f"vim.env.PATH = '{nvim.home}/bin:/usr/bin:/bin'")
    nvim.command("Agent")
    await nvim.shows("not installed. :Agent install")
    nvim.keys("Hi<Esc><C-w>k/installed<CR><CR>")
    await nvim.shows("No model is set")

    nvim.command("Agent chat")
    nvim.keys("<C-s>")
    await nvim.choose("OpenAI")
    await nvim.answer("Key", "typed-key")
    await nvim.choose("scripted")
    await nvim.shows("code · scripted")
    nvim.command("Agent chat")
    nvim.keys("<C-s>")
    await nvim.shows("Hello")
    assert model.requests[1].prompts == ["Hi"]
    assert model.requests[1].headers["Authorization"] == "Bearer typed-key"
    assert config.read_text() == "# Mine.\nmodel: openai:scripted\n"


async def test_it_installs_from_a_git_url_with_vim_pack(nvim, user, model, tmp_path):
    origin = tmp_path / "agentls"
    shutil.copytree(REPOSITORY / "clients/neovim", origin / "clients/neovim")
    for link in ("doc", "lua", "plugin"):
        shutil.copy(REPOSITORY / link, origin / link, follow_symlinks=False)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run(["git", *command], cwd=origin, env=user.env, check=True)
    model.play(["Installed."])
    await nvim.launch(load=f"vim.pack.add({{ '{origin.as_uri()}' }}, {{ confirm = false }})")
    nvim.command("Agent chat Hi")
    await nvim.shows("Installed")
    nvim.command("help :Agent-edit")
    await nvim.holds("vim.fn.expand('%:t') == 'agentls.txt'")


@BOTH_VERSIONS
async def test_checkhealth_names_faulty_settings_and_asks_the_daemon(nvim):
    await nvim.launch(init="require('agentls').setup({ position = 'up' })")
    nvim.command("checkhealth agentls")
    await nvim.shows("OK model: openai-chat:scripted")
    assert 'ERROR The setting `position` must be "left" or "right"' in "\n".join(nvim.lines())


async def test_a_server_that_fails_at_once_is_reported(nvim):
    await nvim.launch(init="vim.g.agentls = { cmd = { 'false' } }")
    nvim.command("Agent chat Hi")
    await nvim.holds("require('agentls').status() == 'agentls: stopped'")
    await nvim.has_lines("agentls://prompt", ["Hi"])


async def test_nothing_is_loaded_or_started_until_it_is_needed(nvim):
    await nvim.launch("a.txt")
    loaded = nvim.lua("vim.tbl_keys(package.loaded)")
    ours = {name for name in loaded if name.startswith("agentls")}
    assert ours <= {"agentls", "agentls.config", "agentls.project", "agentls.system"}
    assert "vim.lsp" not in loaded


async def test_the_help_covers_every_subcommand_and_key(nvim):
    text = (REPOSITORY / "clients/neovim/doc/agentls.txt").read_text()
    await nvim.launch()
    subcommands = nvim.lua("vim.fn.getcompletion('Agent ', 'cmdline')")
    assert sorted(re.findall(r"\*:Agent-([\w-]+)\*", text)) == subcommands
    source = (REPOSITORY / "clients/neovim/lua/agentls/ui/keys.lua").read_text()
    for action, key in re.findall(r'^  (\w+) = (".*"),$', source, re.MULTILINE):
        assert re.search(rf"^ +{re.escape(json.loads(key))} +{action} ", text, re.MULTILINE), action


async def test_unasked_messages_never_bring_the_hit_enter_prompt(nvim):
    await nvim.launch(init="vim.g.agentls = { autostart = true, one = 1, [('two'):rep(99)] = 2 }")
    await nvim.holds("select(2, vim.fn.execute('messages'):gsub('no setting', '')) == 2")
    assert "Press ENTER" not in nvim.screen


async def test_keys_can_be_rebound(nvim, model):
    model.play(["Heard."])
    await nvim.launch(init="vim.g.agentls = { keys = { send_insert = '<CR>', close = false } }")
    nvim.command("Agent")
    nvim.keys("Hi<CR>")
    await nvim.shows("Heard")
    nvim.keys("<Esc>g?")
    await nvim.shows("<CR> +The same, from Insert mode")
    assert "Hide the chat" not in nvim.screen
