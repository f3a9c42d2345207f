"""The chat: streaming, what model text may do, and control of a conversation."""

import re

from tests.support.model_server import Answer, Held, HttpError, ModelServer, Text, ToolCalls
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_an_answer_streams_as_markdown_with_folded_reasoning_and_clickable_paths(window):
    window.write("src/app.py", "first\nsecond\nthird\n")
    chunks = ["It is **in** ", "`src/app.py:3`:\n\n```python\nreturn 1\n```"]
    held = Held(Answer(Text(chunks), reasoning="Let me think."), after=1)
    await window.ask("Where is it?", held)
    await expect(window.turn.locator("strong")).to_have_text("in")
    await expect(window.turn).not_to_contain_text("app.py")

    held.release()
    await window.ends()
    await expect(window.turn.locator("pre .hljs-keyword")).to_have_text("return")
    await expect(window.turn.locator(".usage")).to_have_text("20 tokens")
    await expect(window.turn).not_to_contain_text("Let me think.")
    await window.button("Reasoning").click()
    await expect(window.turn).to_contain_text("Let me think.")

    await window.turn.get_by_role("link", name="src/app.py:3").click()
    await expect(window.tab).to_contain_text("app.py")
    await expect(window.status).to_contain_text("Ln 3, Col 1")


async def test_a_models_html_images_and_command_links_do_nothing(window):
    with ModelServer() as remote:
        await window.ask(
            "Show me <b>this</b>",
            f'<script>document.body.remove()</script><img src="{remote.url}/a" onerror="1">\n\n'
            f"![chart]({remote.url}/b) [run](command:workbench.action.files.newUntitledFile)\n\n"
            '[q](x"onclick="alert(1)) <iframe src="x"></iframe>\n\n'
            '```"><img src=x>\n</code><img src=x>\n```',
        )
        await window.ends()
        await expect(window.turn).to_contain_text("<script>document.body.remove()</script>")
        await expect(window.turn).to_contain_text("Image: chart")
        live = "script, img, iframe, b, [href], [src], [onclick], [onerror]"
        await expect(window.turn.locator(live)).to_have_count(0)

        # Had an element slipped through, the page's policy would have stopped it.
        blocked = await window.turn.evaluate(
            """(turn, url) => new Promise((resolve) => {
                document.onsecuritypolicyviolation = (event) => resolve(event.effectiveDirective);
                new Image().src = url;
            })""",
            f"{remote.url}/c",
        )
        assert blocked == "img-src"
        assert not remote.connections

    await window.turn.get_by_role("link", name="run").click()
    await expect(window.picker).to_be_visible()  # As for any path that does not exist.
    await window.keyboard.press("Escape")
    await expect(window.tab).to_have_count(0)


async def test_typing_works_during_an_answer_of_20000_chunks(window):
    window.write("notes.txt", "")
    await window.open("notes.txt")
    answer = Text.numbered(20_000, delay=0.0002)
    held = Held(answer, after=19_999)
    await window.ask("Count", held)
    await expect(window.turn).to_contain_text("w1 w2")

    await window.editor.click()
    await window.keyboard.type("typed in the editor")
    await window.message.press_sequentially("typed in the chat")
    await window.shows("typed in the editor")
    await expect(window.message).to_have_value("typed in the chat")

    held.release()
    await window.ends()
    assert (await window.turn.locator(".markdown").text_content()).strip() == answer.whole


async def test_the_selection_and_a_mentioned_file_reach_the_model(window):
    window.write("picked.txt", "chosen line\nother line\n")
    window.write("docs/Größe.md", "mentioned text\n")
    await window.open("picked.txt")
    await window.keyboard.press("Shift+End")
    await window.keyboard.press("Control+Alt+j")
    await expect(window.button("Remove picked.txt:1")).to_be_visible()
    await expect(window.message).to_be_focused()

    window.model.play(["Seen."])
    await window.keyboard.type("See @grö")
    await expect(window.chat.get_by_role("option")).to_contain_text("Größe.md")
    await window.keyboard.press("Enter")
    await expect(window.message).to_have_value("See @docs/Größe.md ")
    await window.keyboard.press("Enter")
    await window.ends()
    sent = window.model.requests[0].text
    assert "chosen line" in sent and "mentioned text" in sent and "other line" not in sent


async def test_steers_and_follow_ups_wait_in_a_queue_that_can_be_edited(window):
    held = Held(ToolCalls.one("list_dir", path="."))
    await window.ask("Work", held, "First.", "Second.")
    queue = window.chat.locator(".queue li")
    await window.send("go left")
    await window.send("drop me", "Alt+Enter")
    await window.send("then rest", "Alt+Enter")
    await expect(queue).to_have_text(["go leftsteer", "drop mefollow-up", "then restfollow-up"])

    await queue.nth(1).get_by_label("Remove Message").click()
    await queue.first.get_by_label("Edit Message").click()
    await queue.first.get_by_label("Queued message").fill("go right")
    await window.keyboard.press("Enter")
    await expect(queue).to_have_text(["go rightsteer", "then restfollow-up"])

    held.release()
    await window.ends()
    await expect(queue).to_have_count(0)
    assert window.model.requests[-1].prompts == ["Work", "go right", "then rest"]


async def test_the_picker_offers_the_providers_models(window):
    window.model.pages["/v1/models"] = {"data": [{"id": "offered"}]}
    await window.send("/model")
    await window.pick("openai-chat:offered")
    await expect(window.button("Model: offered")).to_be_visible()
    await window.send("/model")
    await window.pick("The default")
    await window.is_connected()


async def test_a_turn_can_be_retried_limited_continued_and_stopped(window):
    await window.send("/limits")
    await window.pick("Model requests for each turn")
    await window.answer("Model requests for each turn", "1")
    held = Held(Text(["Partly", " more"]), after=1)
    await window.ask("Try", HttpError(400, "no luck"), ToolCalls.one("list_dir", path="."), held)
    await window.ends("failed")
    await expect(window.turn.get_by_role("alert")).to_contain_text("no luck")

    await window.button("Retry").click()
    await window.ends("limited")
    await window.button("Continue").click()
    await expect(window.turn).to_contain_text("Partly")
    await window.message.press("Escape")
    await window.ends("cancelled")


async def test_rewind_fork_search_and_export(window):
    for word in ("apples", "pears"):
        await window.ask(word, f"About {word}.")
        await window.ends()
    await window.turn.locator(".prompt").hover()
    await window.turn.get_by_label("Fork from Here").click()
    await expect(window.chat.locator(".turn")).to_have_count(1)
    await expect(window.message).to_have_value("pears")
    await window.ask("plums", "About plums.")
    await window.ends()
    assert window.model.requests[0].prompts == ["apples", "plums"]

    await window.command("Open an Earlier Agent…")
    await window.picker.get_by_placeholder("Search names").fill("About pears")
    await expect(window.picker.get_by_role("option")).to_have_count(1)
    await window.keyboard.press("Enter")
    await expect(window.turn).to_contain_text("About pears.")
    await window.turn.locator(".prompt").hover()
    await window.turn.get_by_label("Rewind to Here").click()
    await window.pick("Conversation only")
    await expect(window.turn).to_contain_text("About apples.")

    await window.send("/export")
    await window.pick("Markdown")
    await expect(window.editor).to_contain_text(re.compile(r"About\sapples"))


async def test_a_question_is_answered_and_a_command_is_amended(window):
    await window.ask(
        "Deploy",
        ToolCalls.one("ask_question", question="Which one?", options=["red", "blue"]),
        ToolCalls.one("run_command", command="echo proposed > ran.txt"),
        "Done.",
    )
    await expect(window.approval).to_contain_text("Which one?")
    await window.button("blue").click()
    await window.approval.locator("pre").hover()
    await window.button("Edit Command").click()
    await window.approval.get_by_label("Command", exact=True).fill("echo amended | tee ran.txt")
    await window.button("Allow").click()
    await window.ends()
    answer, output = window.model.requests[-1].results
    assert "blue" in answer and "amended" in output
    assert (window.ws / "ran.txt").read_text() == "amended\n"
