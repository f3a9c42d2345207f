import asyncio

import pytest

from agentls.mcp.elicitation import Elicitations

CONFIRM = {"message": "Sure?", "requestedSchema": {"properties": {}}}


async def test_a_call_times_out_but_not_while_a_person_thinks():
    async def slowly(question, options):
        await asyncio.sleep(0.1)
        return "yes"

    session, answers = Elicitations("notes", timeout=0.02), []
    with pytest.raises(TimeoutError):
        async with session.during_call(slowly):
            answers.append(await session.answer(CONFIRM))
            await asyncio.Event().wait()
    assert answers == [{"action": "accept", "content": {}}]
    assert await session.answer(CONFIRM) == {"action": "cancel"}


async def test_a_question_goes_to_its_own_call_where_that_is_known():
    session, both = Elicitations("notes", timeout=60), asyncio.Barrier(2)

    async def call(word):
        async def ask(question, options):
            return word

        async with session.during_call(ask):
            await both.wait()
            answer = await session.answer(CONFIRM)
            await both.wait()
            return answer["action"]

    assert await asyncio.gather(call("yes"), call("no")) == ["accept", "decline"]
