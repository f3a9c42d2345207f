"""Bringing a command's new objects into the real repository. Blocking.

No file is taken as it is: each object is stored under the hash of what it holds.
"""

import hashlib
import os
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile

from agentls.workspace.git.program import Git

MAX_LOOSE = 100


def bring(shadow: Git, inside: Path, real: Git, folder: Path) -> None:
    """`inside` and `folder` hold the objects of the two. From now on the shadow has both."""
    ids = shadow("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    (inside / "objects/info").mkdir(parents=True, exist_ok=True)
    (inside / "objects/info/alternates").write_bytes(os.fsencode(f"{folder}/objects\n"))
    if ids:
        with TemporaryFile(dir=inside) as pack:
            shadow("pack-objects", "-q", "--local", "--stdout", feed=ids, into=pack)
            pack.seek(8)
            count = int.from_bytes(pack.read(4))
            os.lseek(pack.fileno(), 0, os.SEEK_SET)
            store = ("index-pack", "--stdin") if count > MAX_LOOSE else ("unpack-objects", "-q")
            real(*store, feed=pack)
    for file in inside.glob("lfs/objects/*/*/*"):
        _bring_large_file(file, folder / "lfs/objects")


def require(git: Git, ids: list[str]) -> None:
    """Raises unless these objects are there, with all that they refer to."""
    if ids:
        feed = "".join(f"{id_}\n" for id_ in ids)
        git("rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", feed=feed)


def _bring_large_file(file: Path, store: Path) -> None:
    target = store / file.name[:2] / file.name[2:4] / file.name
    if target.exists() or not file.is_file():
        return
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != file.name:
            return
    target.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=target.parent, delete=False) as partial:
        shutil.copyfile(file, partial.name)
    os.replace(partial.name, target)
