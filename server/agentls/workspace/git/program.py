"""Running git outside the sandbox, so that it starts no other program. Blocking."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from agentls.system.shell import find_git

SECONDS = 120
_INERT = {"core.hooksPath": os.devnull, "core.fsmonitor": "", "core.splitIndex": "false"}
_INERT["sparse.expectFilesOutsideOfPatterns"] = "true"  # Or git would drop a skip mark.
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_COMMITTER_NAME": "agentls",
    "GIT_COMMITTER_EMAIL": "agentls@localhost",
}


class GitError(OSError):
    pass


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path
    top: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)

    def __call__(
        self, *args: str, feed: str | IO[bytes] = "", into: IO[bytes] | None = None
    ) -> str:
        settings = {**_INERT, **self.settings}
        env = {"GIT_DIR": str(self.folder), "GIT_WORK_TREE": str(self.top), **_ENVIRONMENT}
        env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        try:
            done = subprocess.run(
                [find_git() or os.devnull, *args],
                cwd=self.top,
                env={**env, **self.variables},
                input=os.fsencode(feed) if isinstance(feed, str) else None,
                stdin=None if isinstance(feed, str) else feed,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} took over {SECONDS} seconds") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(f"git {args[0]} failed: {said[:300].rstrip('.')}")
        return os.fsdecode(done.stdout or b"")

    def fields(self, *args: str) -> list[str]:
        """For output whose parts end in a zero byte."""
        return self(*args).split("\0")[:-1]

    def with_index(self, file: Path) -> "Git":
        return replace(self, variables={**self.variables, "GIT_INDEX_FILE": str(file)})

    def without_filters(self) -> "Git":
        """For reading the work tree: a filter may be a script there, which an agent can edit."""
        keys = self.fields("config", "-z", "--list", "--name-only")
        drivers = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
        off = {f"{d}.{key}": "" for d in drivers for key in ("clean", "process", "required")}
        return replace(self, settings={**self.settings, **off})

    def id_of(self, data: bytes, kind: str = "blob") -> str:
        return self("hash-object", "-t", kind, "--stdin", feed=os.fsdecode(data)).strip()


def zero_ended(parts: Iterable[str]) -> str:
    return "".join(f"{part}\0" for part in parts)
