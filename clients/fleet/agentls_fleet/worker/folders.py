"""Work folders. They lie in the temporary folder, which one run's sandbox hides from another."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock

PREFIX = "agentls-fleet-"


@asynccontextmanager
async def work_folder() -> AsyncIterator[Path]:
    parent = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()  # noqa: ASYNC240
    try:
        with FileLock(parent / "lock", thread_local=False):
            (folder := parent / "work").mkdir()
            yield folder
    finally:
        await asyncio.to_thread(shutil.rmtree, parent, ignore_errors=True)


def abandoned() -> Iterator[Path]:
    """Those of workers that were killed. Each is removed once the caller has had it."""
    for folder in Path(tempfile.gettempdir()).resolve().glob(f"{PREFIX}*/work"):
        if folder.resolve() == folder and _is_ours(folder.parent):
            with suppress(OSError):
                with FileLock(folder.parent / "lock", blocking=False):
                    yield folder
                shutil.rmtree(folder.parent, ignore_errors=True)


def _is_ours(folder: Path) -> bool:
    with suppress(OSError), tempfile.TemporaryDirectory() as own:
        return folder.stat().st_uid == Path(own).stat().st_uid
    return False
