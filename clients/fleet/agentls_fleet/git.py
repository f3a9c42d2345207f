"""Runs git so that nothing in a repository's files makes it run a program."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from agentls_protocol.system import OWN_SESSION

TIMEOUT_SECONDS = 1800
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "submodule.recurse": "false",
    "fetch.recurseSubmodules": "false",
    "push.recurseSubmodules": "no",
    "push.followTags": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}
_FLAGS = [word for name, value in _SETTINGS.items() for word in ("-c", f"{name}={value}")]
_ALWAYS = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# A repository's attributes can call any filter that the user's settings define.
_NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def _identity(name: str, email: str) -> dict[str, str]:
    fields = {"NAME": name, "EMAIL": email}
    return {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in fields.items()}


NOBODY = _identity("agentls", "agentls@localhost")


class GitError(Exception):
    pass


class Refused(GitError):
    """The remote said no to a push, and would again."""


class Moved(Refused):
    """The remote's ref has commits that the pushed one lacks."""


@dataclass(frozen=True)
class Git:
    folder: Path

    async def __call__(
        self,
        *args: str,
        stdin: str | None = None,
        env: Mapping[str, str] | None = None,
        as_user: bool = False,
    ) -> str:
        """The output. Only `as_user` reads the user's settings, such as for credentials."""
        own = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
        # A relative folder on the PATH would be one of the repository's.
        own["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        process = await asyncio.create_subprocess_exec(
            *("git", *_FLAGS, *args),
            cwd=self.folder,
            env={**own, **_ALWAYS, **({} if as_user else _NO_SETTINGS), **(env or {})},
            stdin=DEVNULL if stdin is None else PIPE,
            stdout=PIPE,
            stderr=PIPE,
            **OWN_SESSION,  # Or ssh would ask on the terminal.
        )
        try:
            data = None if stdin is None else stdin.encode(errors="surrogateescape")
            out, err = await asyncio.wait_for(process.communicate(data), TIMEOUT_SECONDS)
        except TimeoutError:
            raise GitError(f"git {args[0]} took over {TIMEOUT_SECONDS} seconds.") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.terminate()
                await process.wait()
        if process.returncode:
            lines = map(str.strip, err.decode(errors="replace").splitlines())
            said = " ".join(line for line in lines if line and not line.startswith("hint:"))
            raise GitError(f"git {args[0]} failed: {said}")
        return out.decode(errors="surrogateescape").removesuffix("\n")

    async def holds(self, *args: str) -> bool:
        try:
            await self(*args)
        except GitError:
            return False
        return True

    async def contains(self, commit: str, ancestor: str) -> bool:
        return await self.holds("merge-base", "--is-ancestor", ancestor, commit)

    async def tip(self, url: str, ref: str) -> str | None:
        listed = await self("ls-remote", "--", url, ref, as_user=True)
        rows = (line.split("\t") for line in listed.splitlines())
        return next((commit for commit, name in rows if name == ref), None)

    async def fetch(self, url: str, ref: str, *flags: str) -> str:
        await self("fetch", "--quiet", *flags, "--", url, ref, as_user=True)
        return await self("rev-parse", "--verify", "FETCH_HEAD^{commit}")

    async def push(self, url: str, commit: str, ref: str) -> None:
        """Never by force."""
        try:
            await self("push", "--quiet", "--", url, f"{commit}:{ref}", as_user=True)
        except GitError as error:
            if "[rejected]" in str(error):
                raise Moved(f"{ref} has commits that are not this run's.") from None
            if "[remote rejected]" in str(error):
                raise Refused(f"The push was refused. {error}") from None
            raise

    async def commit(
        self, tree: str, parents: list[str], message: str, identity: Mapping[str, str] = NOBODY
    ) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        return await self("commit-tree", *flags, tree, stdin=message, env=identity)

    async def identity(self) -> Mapping[str, str]:
        """The variables that make a commit the user's, or else agentls's."""
        try:
            ident = await self("var", "GIT_AUTHOR_IDENT", as_user=True)
        except GitError:
            return NOBODY
        name, _, rest = ident.partition(" <")
        return _identity(name, rest.partition(">")[0])
