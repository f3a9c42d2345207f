import pytest

from tests.support.model_server import Answer, Held, HttpError, Text, ToolCalls, Truncated
from tests.support.neovim import BOTH_VERSIONS

pytestmark = pytest.mark.editor


@BOTH_VERSIONS
@pytest.mark.usefixtures("flat_usage")
async def test_an_answer_streams_with_folded_reasoning_and_paths_that_open(nvim, model, ws):
    (ws / "a.txt").write_text("one\ntwo\nthree\n")
    look = Answer(reasoning="Let me look.", calls=[("view_file", {"path": "a.txt"})])
    held = Held(Text(["It is **in", " here**", ": `a.txt:3`."]), after=2)
    model.play([look, held])
    await nvim.launch()
    nvim.command("Agent")
    await nvim.shows("What shall we work on")
    nvim.keys("Where is three?<C-s>")
    await nvim.shows("It is in here$")
    await nvim.shows("1 running")
    held.release()
    await nvim.shows("done · 40 tokens")
    assert "Let me look" not in nvim.chat
    assert nvim.lines("agentls://prompt") == [""]

    nvim.keys("<Esc><C-w>k/Thought<CR>za")
    await nvim.shows("Let me look")
    nvim.keys("/a.txt:3<CR><CR>")
    await nvim.holds("vim.fn.getline('.') == 'three'")
    assert nvim.buffer == "a.txt"


async def test_attachments_reach_the_model_from_the_live_buffers(nvim, model, ws):
    (ws / "a.txt").write_text("one\ntwo\n")
    (ws / "é.txt").write_text("named with an at sign\n")
    (ws / "a dot.PNG").write_bytes(b"\x89PNG\r\n\x1a\n")
    model.play(["Seen."])
    await nvim.launch("a.txt")
    nvim.keys("jAx<Esc>V:Agent add<CR>")
    await nvim.shows(r"\+ a.txt:2")
    mark = "{{ lnum = 0, col = 0, message = 'Bad' }}"
    nvim.lua(f"vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, {mark})")
    nvim.command("Agent add diagnostics")
    nvim.command("Agent add a dot.PNG")
    nvim.command("Agent chat")
    nvim.keys("Look at @é<C-x><C-o>")
    await nvim.has_lines("agentls://prompt", ["Look at @é.txt"])
    nvim.keys(", @nobody<C-s>")
    sent = (await model.request()).text
    for part in ("twox", "Bad", "image/png", "named with an at sign", "@nobody"):
        assert part in sent
    await nvim.shows("done")


async def test_a_busy_agent_is_steered_and_its_queue_can_be_edited(nvim, model):
    held = Held(ToolCalls.one("list_dir", path="."))
    model.play([held, "First.", "Second."])
    await nvim.launch()
    nvim.command("Agent")
    nvim.keys("Go<C-s>Left<C-s>Unwanted<Esc>g<CR>iThen<Esc>g<CR>")
    await nvim.shows("queued: Then")
    nvim.keys("<C-w>k/Unwanted<CR>dd")
    await nvim.hides("queued: Unwanted")
    nvim.keys("/Left<CR><CR>")
    await nvim.answer("Message: Left", "<C-u>Right")
    await nvim.shows("queued: Right")
    held.release()
    await nvim.shows("Second.")
    assert model.requests[2].prompts == ["Go", "Right", "Then"]


async def test_a_turn_goes_on_after_a_stop_a_failure_and_a_limit(nvim, model):
    look = ToolCalls.one("list_dir", path=".")
    model.play([Held(), HttpError(400, "Closed"), look, Truncated("Void"), "At last."])
    await nvim.launch()
    nvim.command("Agent limit turn.requests=1")
    nvim.command("Agent chat Go")
    await model.request()
    nvim.command("Agent stop")
    for ending in ("── stopped", "── failed", "── reached a limit"):
        await nvim.shows(f"(?s){ending}.*To go on")
        if "limit" in ending:
            nvim.command("Agent limit turn.requests default")
        nvim.command("Agent continue")
    await nvim.shows("At last")
    assert "Void" not in nvim.chat
    assert "Closed" in nvim.chat


@pytest.mark.usefixtures("flat_usage")
async def test_rewind_fork_export_import_and_search(nvim, model, ws):
    model.play(["Apples.", "Pears.", "Plums."])
    await nvim.launch()
    nvim.command("Agent chat First")
    await nvim.shows("(?s)Apples.*done")
    nvim.command("Agent chat Second")
    await nvim.shows("(?s)Pears.*done")
    nvim.command("Agent")
    nvim.command("Agent")
    nvim.keys("<Esc><C-w>kG[[gb")
    await nvim.choose("conversation only")
    await nvim.hides("Pears")
    await nvim.has_lines("agentls://prompt", ["Second"])

    nvim.command("Agent fork")
    await nvim.shows("now a fork")
    nvim.command("Agent rename The fork")
    await nvim.shows("│ The fork")
    model.pages["/v1/models"] = {"data": [{"id": "other"}]}
    nvim.enter(":Agent model")
    await nvim.choose("openai-chat:other")
    await nvim.shows("code · other")
    (ws.parent / "library").mkdir()
    nvim.command("Agent add-dir ../library")
    nvim.command("Agent effort LOW")
    await nvim.shows("code · other · low")
    nvim.command("Agent chat Third")
    await nvim.shows("(?s)Plums.*done")
    assert model.requests[2].prompts == ["First", "Third"]
    assert model.requests[2].json["model"] == "other"
    assert str(ws.parent / "library") in str(model.requests[2].json)

    nvim.command("Agent export out.json")
    await nvim.shows("Exported to")
    nvim.command("Agent export out.json")
    await nvim.shows("out.json exists")
    nvim.command("Agent delete")
    await nvim.choose("Delete")
    await nvim.shows("What shall we work on")
    nvim.command("Agent import out.json")
    await nvim.shows("Plums")
    nvim.command("Agent open")
    await nvim.choose("First · code")
    await nvim.hides("Plums")
    nvim.command("Agent rewind")
    await nvim.choose("another branch · Pears")
    await nvim.choose("conversation only")
    await nvim.shows("│ +Pears")
    nvim.command("Agent usage model")
    await nvim.shows(r"Total +3 +30 +0 +30")


async def test_a_models_text_stays_text(nvim, model, ws):
    trap = "%{writefile([],'ran')}"
    modeline = "vim: set tabstop=13 :"
    path = f"x|call writefile([],'ran')|{trap}.txt"
    create = ("create_file", {"path": path, "content": modeline + "\n"})
    model.play([Answer(f"```\n{trap}\n\x1b]0;title\x07\n{modeline}", [create]), modeline])
    await nvim.launch(init="vim.o.modeline, vim.o.modelineexpr = true, true")
    nvim.command(f"Agent chat {trap}")
    await nvim.shows("1 waiting")
    nvim.command("Agent agents")
    await nvim.shows("Waiting for you")
    nvim.command("Agent next")
    await nvim.shows("keep hunk")
    nvim.command("doautoall BufEnter")
    assert nvim.lua(
        "vim.iter(vim.api.nvim_list_bufs()):all(function(b) return vim.bo[b].ts == 8 end)"
    )
    nvim.keys("ga")
    await nvim.shows("── done")
    assert (ws / path).exists()
    assert not (ws / "ran").exists()


async def test_typing_works_during_a_20000_chunk_answer(nvim, model):
    chunks = [f"w{n}" + ("\n\n" if n % 40 == 39 else " ") for n in range(20_000)]
    held = Held(Text(chunks), after=19_999)
    model.play([held])
    await nvim.launch("notes.txt")
    nvim.command("Agent chat Go")
    await nvim.shows(r"w\d+ w\d+")
    nvim.keys("i")
    for word in ("still ", "typing ", "here"):
        nvim.type(word)
        await nvim.shows(rf"^(\w+ )*{word}")
    assert nvim.lines() == ["still typing here"]
    held.release()
    await nvim.shows("(?s)w19999.*done")
    assert "".join(chunks) in nvim.chat
    assert nvim.lua("vim.fn.mode()") == "i"


async def test_bad_input_names_the_cause_and_loses_nothing(nvim, model, ws):
    (ws / ".env").write_text("KEY=1\n")
    await nvim.launch()
    for line, message in {
        "Agent frobnicate": "no subcommand `frobnicate`",
        "Agent undo": "no agent yet",
        "Agent new nobody": "no profile `nobody`",
        "Agent add missing.txt": "missing.txt is not a file",
        "Agent limit turn.cost=lots": "takes a number",
        "Agent add-dir missing": "not a folder",
        "Agent option modelSettings {": "is JSON",
        "Agent chat Read @.env": "agentls: .*secret",
    }.items():
        nvim.command(line)
        await nvim.shows(message)
    assert nvim.lines("agentls://prompt") == ["Read @.env"]
    assert not model.requests
    assert nvim.lua("vim.fn.getcompletion('Agent ef', 'cmdline')") == ["effort"]
    assert nvim.lua("vim.fn.getcompletion('Agent new r', 'cmdline')") == ["review"]


async def test_a_commands_output_shows_while_it_runs(nvim, model, ws):
    script = r"printf '\033[1m10%%\r__half__\033[0m\n'; until [ -e go ]; do sleep 0.1; done"
    (ws / "slow.sh").write_text(script)
    model.play([ToolCalls.one("run_command", command="sh slow.sh"), "Ran."])
    await nvim.launch()
    nvim.command("Agent chat Go")
    await nvim.shows("ga allow")
    nvim.keys("<C-w>wga")
    await nvim.shows("│ {3}__half__$")
    (ws / "go").touch()
    await nvim.shows("── done")
    assert "half" not in nvim.chat
    nvim.keys("/✓ Run<CR>za")
    await nvim.shows("│ {3}__half__$")


@BOTH_VERSIONS
async def test_the_chat_survives_what_people_do_to_windows_and_buffers(nvim, model):
    model.play(["Still here."])
    await nvim.launch("a.txt")
    nvim.command("Agent chat Hi")
    await nvim.shows("── done")
    for line in ("only", "bwipeout agentls://chat", "3wincmd w | bdelete", "2wincmd q"):
        nvim.command(line)
        await nvim.holds("#vim.api.nvim_list_wins() == 1")
        nvim.command("Agent chat")
        await nvim.shows("(?s)Still here.*code · scripted")
        nvim.keys("<Esc><C-w>t")
    nvim.command("quit")
    nvim.command("Agent")
    await nvim.holds("#vim.api.nvim_list_wins() == 1 and vim.bo.buftype == ''")


async def test_earlier_turns_options_compaction_and_the_archive(nvim, model, editor):
    model.play([], default="Noted.")
    agent = await editor.create(profile="ask")
    for number in range(52):
        await editor.prompt(agent, f"Fact {number}.")
    await nvim.launch()
    nvim.command("Agent open fact 51")
    await nvim.shows("Fact 51")
    assert "Fact 1." not in nvim.chat
    nvim.keys("<C-w>wgg<CR>")
    await nvim.until(lambda: "Fact 1." in nvim.chat, "the earlier turns")

    nvim.command("Agent compact")
    await nvim.shows("The history is now")
    nvim.command("Agent option tools view_file, list_dir")
    await nvim.holds("require('agentls.chat.conversation').options.tools")
    nvim.command("Agent chat Last")
    await nvim.shows("(?s)Last.*done")
    assert sorted(model.requests[-1].tools) == ["list_dir", "view_file"]
    nvim.command("Agent archive")
    await nvim.shows("What shall we work on")
    nvim.command("Agent! open Last")
    await nvim.shows("(?s)Last.*done")
