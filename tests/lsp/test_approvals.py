"""Approvals in an editor that has no plugin."""

import pytest

from tests.support.model_server import ToolCalls

PROMPT = "window/showMessageRequest"
EDIT = ToolCalls.one("edit_file", path="a.txt", old="two", new="2")


@pytest.fixture(autouse=True)
def files(ws):
    (ws / "a.txt").write_text("one\ntwo\nthree\n")
    (ws / "b.txt").write_text("other\n")


async def begin(editor, model, *steps):
    model.add(*steps, "done")
    agent = await editor.create(policy="workspace_only", name="coder")
    return editor.start("agent/prompt", agentId=agent, content="go")


def titles(request):
    return [action["title"] for action in request.params["actions"]]


async def test_the_prompt_shows_the_diff_and_can_remember_the_answer(plain, ws, model):
    plain.hold(PROMPT)
    call = await begin(
        plain, model, EDIT, ToolCalls.one("edit_file", path="a.txt", old="one", new="1")
    )
    request = await plain.request(PROMPT)
    assert titles(request) == ["Deny", "Allow", "Allow for this agent"]
    assert request.params["message"].startswith("coder: ")
    assert "-two\n+2" in request.params["message"]
    plain.reply(request, {"title": "Allow for this agent"})
    await call
    assert (ws / "a.txt").read_text() == "1\n2\nthree\n"
    assert len(plain.received(PROMPT)) == 1
    await plain.no_marks("a.txt")


@pytest.mark.parametrize("reply", [None, {"title": "Maybe"}, "Allow"])
async def test_a_dismissed_prompt_leaves_a_diagnostic_to_answer(plain, model, reply):
    plain.handle(PROMPT, lambda _: reply)
    await plain.open("a.txt")
    call = await begin(plain, model, EDIT)
    await plain.request(PROMPT)
    (mark,) = await plain.marks("a.txt")
    assert (mark["range"]["start"]["line"], mark["code"]) == (1, "approval")

    await plain.pick("Show the diff", "a.txt", 2)
    assert "-two\n+2\n" in (await plain.page()).read_text()
    assert len((await plain.call("approval/list"))["approvals"]) == 1
    await plain.pick("Allow (", "a.txt", 2)
    await call
    assert plain.buffers["a.txt"] == "one\n2\nthree\n"
    await plain.no_marks("a.txt")


async def test_only_the_starter_is_prompted_and_another_answer_withdraws_it(user, plain, ws, model):
    plain.hold(PROMPT)
    call = await begin(plain, model, EDIT)
    request = await plain.request(PROMPT)
    late = await user.editor(ws, native=False)
    await late.marks("a.txt")
    await late.command("agentls.deny", "keep", "the words")
    await call
    assert "keep the words" in model.requests[1].results[0]
    await plain.until(lambda: request.withdrawn)
    plain.reply(request, {"title": "Allow"})
    await plain.sync()
    assert (ws / "a.txt").read_text() == "one\ntwo\nthree\n"
    assert not late.received(PROMPT)
    assert (await late.error("workspace/executeCommand", command="agentls.allow")).code == 1004


async def test_a_native_client_gets_neither_prompt_nor_diagnostic(editor, model):
    call = await begin(editor, model, EDIT)
    await editor.respond(await editor.event("approval.requested"), "deny")
    await call
    assert not editor.received(PROMPT)
    assert not editor.diagnostics


async def test_with_no_prompt_and_no_window_the_diff_is_on_hover(bare, model):
    await bare.open("a.txt")
    call = await begin(bare, model, EDIT)
    await bare.message("answer with a code action")
    await bare.marks("a.txt")
    place = {"textDocument": {"uri": bare.uri("a.txt")}, "position": {"line": 1, "character": 0}}
    hover = await bare.call("textDocument/hover", **place)
    assert "```diff\n--- a/a.txt" in hover["contents"]["value"]
    await bare.pick("Deny", "a.txt", 3)
    await call
    assert await bare.call("textDocument/hover", **place) is None
    assert bare.requests == []


async def test_a_commands_approval_follows_the_user_and_says_what_it_leaves_out(plain, model):
    command = "echo '[x](command:run) \x1b[2K'" + "\n" * 30 + "touch hidden"
    await plain.open("a.txt")
    call = await begin(plain, model, ToolCalls.one("run_command", command=command))
    message = (await plain.request(PROMPT)).params["message"]
    assert "more characters" in message or "touch hidden" in message
    assert "](" not in message
    assert "\x1b" not in message
    await plain.marks("a.txt")
    await plain.open("b.txt")
    assert (len(plain.diagnostics["a.txt"]), len(plain.diagnostics["b.txt"])) == (0, 1)

    await plain.pick("Show the request", "b.txt")
    assert "\ntouch hidden\n" in (await plain.page()).read_text()
    await plain.pick("Cancel: coder", "b.txt")
    assert (await call)["status"] == "cancelled"
    await plain.no_marks("b.txt")


async def test_an_answer_that_cannot_be_remembered_is_not_offered_as_such(plain, model):
    plain.handle(PROMPT, lambda _: {"title": "Deny"})
    await (await begin(plain, model, ToolCalls.one("create_file", path=".git/x", content="x")))
    assert titles(await plain.request(PROMPT)) == ["Deny", "Allow"]


async def test_a_question_is_answered_by_an_option_or_in_typed_words(plain, model):
    plain.handle(PROMPT, lambda _: {"title": "blue"})
    await plain.open("a.txt")
    closed = ToolCalls.one("ask_question", question="Which colour?", options=["red", "blue"])
    call = await begin(plain, model, closed, ToolCalls.one("ask_question", question="Why?"))
    assert titles(await plain.request(PROMPT)) == ["Skip", "red", "blue"]
    await plain.message("Why?")
    await plain.until(lambda: any("Why?" in d["message"] for d in plain.diagnostics["a.txt"]))
    await plain.pick("Type an answer", "a.txt")
    (await plain.page()).write_text("It is calm.")
    await call
    first, second = model.requests[2].results
    assert "blue" in first
    assert "It is calm." in second


async def test_after_a_crash_the_diagnostic_is_back_and_its_action_works(own_user, ws, model):
    editor = await own_user.editor(ws, native=False)
    await editor.open("a.txt")
    model.add(EDIT, "done")
    await editor.command("agentls.change", "Use digits.")
    await editor.marks("a.txt")
    await own_user.kill_server(editor)
    await editor.notification("textDocument/publishDiagnostics", diagnostics=[])
    await editor.marks("a.txt")
    await editor.pick("Allow (", "a.txt", 2)
    await editor.until(lambda: editor.buffers["a.txt"] == "one\n2\nthree\n")
