import pytest

from tests.support.cast import Cast, write_profiles


@pytest.fixture
def cast(model):
    return Cast(model)


@pytest.fixture
def configured(user, ws):
    """Opens an editor that has these profiles."""

    async def start(**profiles):
        folder = write_profiles(ws.parent / "config", **profiles)
        return await user.editor(ws, args=("--config", folder))

    return start
