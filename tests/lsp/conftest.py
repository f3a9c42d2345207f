import pytest

from tests.support.editor import CAPABILITIES


@pytest.fixture
async def plain(user, ws):
    """An editor with no plugin, and with all of LSP's windows, prompts and progress."""
    return await user.editor(ws, native=False)


@pytest.fixture
async def bare(user, ws):
    """An editor with no plugin that, like Helix, can neither prompt nor open a window."""
    text_document = CAPABILITIES["textDocument"] | {"hover": {"contentFormat": ["markdown"]}}
    capabilities = {"window": {}, "textDocument": text_document}
    return await user.editor(ws, native=False, capabilities=capabilities)
