"""`auto` and `plan` as session modes."""

from tests.support.cast import write


async def test_a_plan_is_accepted_into_auto_and_a_profile_asks_again(acp, model, ws):
    model.play(["A plan.", write("a"), "Done.", write("b"), "Refused."])
    session = await acp.new()
    for mode in ("ask", "plan"):
        await acp.call("session/set_mode", sessionId=session, modeId=mode)
        await acp.update("current_mode_update", currentModeId=mode)
    turn = acp.prompt(session, "Plan")
    acp.choose(await acp.permission(), "allow_always")
    await turn
    await acp.update("current_mode_update", currentModeId="auto")

    await acp.call("session/set_mode", sessionId=session, modeId="code")
    turn = acp.prompt(session, "More")
    acp.choose(await acp.permission(), "reject_once")
    await turn
    assert [path.name for path in ws.glob("?")] == ["a"]
