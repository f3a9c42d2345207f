"""Which of a batch's files count for a trigger, and whose content its agent may be shown."""

from collections.abc import Iterator
from pathlib import Path

from agentls.policy.access import Access
from agentls.policy.policy import Policy
from agentls.sandbox.sandbox import Sandbox
from agentls.triggers.backlog import Batch, Edit
from agentls.triggers.rule import Rule
from agentls.triggers.versions import Version
from agentls.workspace.service import FileService

PATTERN_SECONDS = 1.0
MAX_MATCHES = 20
HIDDEN = "The profile's policy hides it."


class Sieve:
    def __init__(self, files: FileService, rule: Rule, sandbox: Sandbox) -> None:
        settings = rule.config.settings
        self.rule = rule
        self.files = files.open(
            workspace=rule.config.workspace,
            roots=rule.roots,
            agent_id=rule.id,
            turn_id=rule.id,
            secrets=settings.secrets,
            unconfined=False,
            draft=None,
        )
        self.matches: dict[Path, list[tuple[int, str]]] = {}
        """The numbered lines on which `contains` matched."""
        self._policy = Policy([rule.profile], rule.config, self.files, sandbox, settings.sandbox)
        self._unnamed = self._policy.hidden("find_file")
        self._unread = self._policy.hidden("search_dir")
        self._too_slow = False

    def hides(self, path: Path) -> bool:
        return bool(self._unnamed and self._unnamed(path))

    async def may_quote(self, path: Path) -> bool:
        verdict = await self._policy.judge(Access("view_file", "read", "", reads=(path,)), ())
        return verdict.action == "allow" and not self._closed(path)

    def sift(self, batch: Batch) -> dict[Path, str]:
        """Blocking. Removes what does not count, and returns why."""
        dropped = {p: why for p, edit in batch.edits.items() if (why := self._against(p, edit))}
        batch.edits = {path: edit for path, edit in batch.edits.items() if path not in dropped}
        for path in list(batch.errors):
            if why := self.rule.objection(path) or (HIDDEN if self._closed(path) else None):
                dropped[path] = why
                del batch.errors[path]
        return dropped

    def lacks_pattern(self, path: Path, version: Version) -> str | None:
        """Blocking."""
        if (pattern := self.rule.trigger.contains) is None:
            return None
        if self._closed(path):
            return "It is secret, so `contains` does not look into it."
        if (text := version.text) is None:
            return "It is missing, binary or too large for `contains`."
        try:
            self.matches[path] = [] if self._too_slow else list(_matches(pattern, text))
        except TimeoutError:
            self._too_slow = True
        if self._too_slow:
            return f"`contains` took over {PATTERN_SECONDS:g} s on one file. Simplify the pattern."
        return None if self.matches[path] else f"It does not hold {pattern}."

    def _against(self, path: Path, edit: Edit) -> str | None:
        if objection := self.rule.objection(path):
            return objection
        if edit.kind not in self.rule.trigger.changes:
            return f"It was {edit.kind}, which `changes` leaves out."
        return HIDDEN if self.hides(path) else self.lacks_pattern(path, edit.after)

    def _closed(self, path: Path) -> bool:
        return self.files.is_secret(path) or bool(self._unread and self._unread(path))


def _matches(pattern: str, text: str) -> Iterator[tuple[int, str]]:
    # Unlike `re`, it can be timed out, and lets other threads run meanwhile.
    import regex  # type: ignore[import-untyped]

    found = regex.finditer(pattern, text, regex.M, concurrent=True, timeout=PATTERN_SECONDS)
    lines = text.split("\n")
    for _, match in zip(range(MAX_MATCHES), found, strict=False):
        index = text.count("\n", 0, match.start())
        yield index + 1, lines[index]
