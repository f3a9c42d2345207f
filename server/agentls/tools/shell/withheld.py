"""Telling the model and the user which hidden files and variables a command wanted."""

import asyncio
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from agentls.policy.environment import is_provider_key, is_withheld
from agentls.sandbox.sandbox import Confinement
from agentls.tools.base import ToolContext
from agentls.workspace.disk.paths import FileError

GATHER_SECONDS = 1
MAX_NAMED = 10
MAX_SCRIPTS = 10
MAX_SCRIPT_BYTES = 2**18
# What these print is somebody's text, and no sign that they wanted a variable.
_ONLY_SHOWS = re.compile(r"\s*(cat|grep|rg|git|sed|head|tail|nl|wc|diff|ls|find)\s[^;&]*")


class Withheld:
    """For one command."""

    def __init__(self, line: str, words: Sequence[str], context: ToolContext) -> None:
        self._line, self._words, self._context = line, words, context
        self._only_shows = bool(_ONLY_SHOWS.fullmatch(line))
        self._variables: set[str] = set()
        self._redacted: Collection[Path] = ()
        self._named: set[Path] = set()
        self._opened: set[Path] = set()
        self._wanted_variables: set[str] = set()
        self._told: set[Path | str] = set()
        self._notes: list[str] = []
        self._timer: asyncio.TimerHandle | None = None

    def expect(self, given: Collection[str], confinement: Confinement | None) -> None:
        """Blocking. `given` are the variables that the command gets."""
        env, settings = self._context.env, self._context.config.settings
        self._variables = {n for n in env if n not in given and is_withheld(n, env[n], settings)}
        named = set(self._named_paths()) if self._variables or confinement else set()
        hidden = set(confinement.hidden if confinement else ())
        self._redacted, self._named = confinement.redacted if confinement else (), named
        # A draft's commands find no secret file to open.
        self._opened |= named & hidden if self._context.files.draft else set()
        if self._only_shows:
            self._find_variables(" ".join(re.findall(r"\$\{?\w+", self._line)))
        elif self._variables:
            self._find_variables(self._line)
            for script in sorted(filter(Path.is_file, named - hidden))[:MAX_SCRIPTS]:
                with suppress(OSError), script.open("rb") as file:
                    self._find_variables(file.read(MAX_SCRIPT_BYTES).decode(errors="replace"))

    def opened(self, path: Path) -> None:
        if path not in self._opened:
            self._opened.add(path)
            # The model may never read a job again, and the user must hear of it anyway.
            self._timer = self._timer or asyncio.get_running_loop().call_later(
                GATHER_SECONDS, self._gather, "", False
            )

    def notes(self, output: str, *, failed: bool) -> list[str]:
        """For the model: what it has not been told yet. The user is told the same."""
        self._gather(output, failed)
        notes, self._notes = self._notes, []
        return notes

    def _gather(self, output: str, failed: bool) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._only_shows:
            self._find_variables(output)
        # git and npm open their settings every time, and seldom miss the credentials.
        paths = {p for p in self._opened if failed or p in self._named or p not in self._redacted}
        paths, variables = paths - self._told, self._wanted_variables - self._told
        self._told |= paths | variables
        files, settings = self._context.files, self._context.config.settings
        is_closed = self._context.policy.closed_to_commands
        closed = {path for path in paths if is_closed(path) or not files.is_secret(path)}
        redacted = {path for path in paths - closed if path in self._redacted}
        keys = {name for name in variables if is_provider_key(name, settings)}
        kinds: list[tuple[Iterable[str], str, str | None, bool]] = [
            (map(files.show, closed), "hides {}: commands find it empty", None, False),
            (
                map(files.show, paths - closed - redacted),
                "hides {}: commands find it empty, and copy it empty",
                "read",
                True,
            ),
            (map(files.show, redacted), "hides the credentials in {}", "read", True),
            (variables - keys, "withholds {}: commands find it unset", "env", True),
            (keys, "withholds the provider key {}: commands find it unset", "env", False),
        ]
        self._notes += [
            self._tell(f"The sandbox {what.format(listed)}.", key, can_ask)
            for names, what, key, can_ask in kinds
            if (listed := listing(names))
        ]

    def _tell(self, fact: str, key: str | None, can_ask: bool) -> str:
        ways = ["say yes when the agent asks for it"] if can_ask else []
        ways += [f"list it under sandbox.{key} in the profile"] if key else []
        advice = f" To let commands use it, masked for the model, {', or '.join(ways)}."
        self._context.notify(fact + (advice if ways else ""))
        return fact + (" If it is needed, name it in secrets to ask the user." if can_ask else "")

    def _find_variables(self, text: str) -> None:
        present = (name for name in self._variables if name in text)
        self._wanted_variables.update(n for n in present if re.search(rf"\b{re.escape(n)}\b", text))

    def _named_paths(self) -> Iterable[Path]:
        for word in list(dict.fromkeys(self._words))[: MAX_SCRIPTS * 10]:
            with suppress(FileError):
                yield self._context.files.resolve(word)


def listing(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - MAX_NAMED} more" if len(ordered) > MAX_NAMED else ""
    return ", ".join(ordered[:MAX_NAMED]) + more
