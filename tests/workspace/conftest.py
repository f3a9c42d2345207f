import pytest

from tests.support.file_calls import Driver


@pytest.fixture
async def agent(editor, model):
    return await Driver.create(editor, model)


@pytest.fixture
async def plain_agent(user, ws, model):
    """In an editor that speaks only LSP, and so cannot be asked to save."""
    return await Driver.create(await user.editor(ws, native=False), model)


@pytest.fixture(params=["native", "plain"])
async def any_agent(request, user, ws, model):
    return await Driver.create(await user.editor(ws, native=request.param == "native"), model)
