import errno

import pytest

from tests.unit.workspace.in_process import InProcess


@pytest.fixture
async def local(tmp_path):
    files = InProcess(tmp_path.resolve())
    yield files
    await files.service.aclose()


@pytest.fixture(params=["events", "walks"])
def tracking(request, monkeypatch):
    """Each way alone: the kernel's events as in a large tree, or walks as without them."""

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if request.param == "events":
        monkeypatch.setattr("agentls.workspace.watch.tree.ALWAYS_WALKED_FILES", 0)
    else:
        monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
