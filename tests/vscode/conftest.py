"""One VS Code window for all these tests, since starting it costs more than they do."""

import pytest_asyncio


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def shared_window(tmp_path_factory):
    from tests.vscode.window import open_window  # Needs playwright.

    async with open_window(tmp_path_factory.mktemp("vscode").resolve()) as window:
        yield window


@pytest_asyncio.fixture(loop_scope="session")
async def window(shared_window):
    """With an empty chat and no editor open."""
    await shared_window.reset()
    return shared_window
