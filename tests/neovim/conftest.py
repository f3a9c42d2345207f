import pytest

from tests.support.neovim import Neovim
from tests.support.programs import TOOLS, require


@pytest.fixture
def executable(request):
    """The current Neovim; with the parameter "oldest", 0.11."""
    if getattr(request, "param", None) == "oldest":
        path = TOOLS / "nvim011/bin/nvim"
        return require(path.exists() and str(path), "Neovim 0.11")
    return None


@pytest.fixture
def nvim(user, ws, executable):
    """Not yet launched. A Lua error fails the test."""
    with Neovim(user, ws, executable) as nvim:
        yield nvim
        assert "stack traceback" not in (messages := nvim.messages()), messages


@pytest.fixture
def own_nvim(own_user, ws):
    with Neovim(own_user, ws) as nvim:
        yield nvim
        assert "stack traceback" not in (messages := nvim.messages()), messages
