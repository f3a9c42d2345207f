import pytest

from tests.acp.client import AcpEditor


@pytest.fixture
async def connect(ws):
    """Starts `agentls acp` for a user."""
    editors = []

    async def start(user, *flags, capabilities=None, initialize=True):
        process = await user.spawn("acp", *flags, cwd=ws, stderr=None, limit=2**24)
        editors.append(editor := AcpEditor(process, ws))
        if initialize:
            await editor.call(
                "initialize", protocolVersion=1, clientCapabilities=capabilities or {}
            )
        return editor

    yield start
    for editor in editors:
        await editor.disconnect()


@pytest.fixture
async def acp(user, connect):
    return await connect(user)
