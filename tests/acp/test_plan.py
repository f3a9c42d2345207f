"""What an ACP client sees of a lone agent's plan and of its context."""

from tests.support.model_server import Text, Tokens, ToolCalls

KNOWN_WINDOW = "openai:gpt-6.1-sol"


async def test_the_plan_and_the_fullness_of_the_context_are_updates(connect, user, model):
    acp = await connect(user, "--model", KNOWN_WINDOW)
    plan = [{"step": "Read", "status": "completed"}, {"step": "Mend", "status": "pending"}]
    model.play([ToolCalls.one("update_plan", plan=plan), Text("Done.", usage=Tokens(5000))])

    await acp.prompt(await acp.new(), "Plan")

    last = {update["sessionUpdate"]: update for update in acp.updates}
    assert [entry["content"] for entry in last["plan"]["entries"]] == ["Read", "Mend"]
    assert 5000 <= last["usage_update"]["used"] < 5100 < last["usage_update"]["size"]
