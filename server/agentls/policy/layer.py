"""What one profile says to a call: its preset, refined by its rules."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from agentls.config.loader import Configuration
from agentls.config.profile import Action, Profile
from agentls.policy import grants, offers
from agentls.policy.access import Access, Remembered, Verdict
from agentls.policy.places import Places
from agentls.policy.rules import Ruling, rulings_of, winner
from agentls.policy.shell.parse import Analysis, Words, is_activation
from agentls.policy.shell.reading import only_reads, shows_no_file, stays_at_a_root
from agentls.policy.shell.sightings import resembles, sightings
from agentls_protocol.events import ToolKind
from agentls_protocol.wire import Mode

MAX_QUOTED_CHARS = 120
ALLOW = Verdict("allow")


class Layer:
    def __init__(self, profile: Profile, config: Configuration, places: Places, mode: Mode) -> None:
        self._mode = mode
        self.profile = profile
        self.rulings = rulings_of(profile, config)
        self._places = places

    def refusal(self, tool: str, kind: ToolKind) -> str | None:
        """Why no call of this tool can pass, whatever its arguments."""
        if self.profile.policy == "read_only":
            if kind == "edit":
                return "The policy is read_only: files cannot be changed."
            if kind == "command" and not offers.enables_commands(self.profile):
                return "The policy is read_only, and the profile does not enable commands."
        named = [ruling for ruling in self.rulings if ruling.names(tool)]
        hopeful = named and winner(named, lambda r: r.action != "deny" or not r.specific)
        if hopeful and hopeful.action == "deny":
            return f"The rule {hopeful} denies {tool}."
        if kind == "mcp" and self.profile.policy == "read_only" and not _lifts_mcp(named):
            return f"The policy is read_only, and no rule allows {tool}."
        return None

    def judge(self, access: Access, *, draft: bool) -> Iterator[Verdict]:
        """A verdict for each path of the call, or one for a call that has none."""
        default = self._default(access.kind, draft)
        again = Remembered(access.tool, host=access.host and access.host.casefold())
        paths = [(path, False) for path in access.reads] + [(path, True) for path in access.writes]
        for path, writing in paths:
            ruling = winner(self.rulings, partial(self._matches, access, path, writing))
            verdict = _verdict(ruling, default, self._places.show(path), again, by_mode=writing)
            yield verdict if verdict.action == "deny" else self._guard(access, path, verdict)
        if not paths:
            ruling = winner(self.rulings, partial(self._matches, access, None, False))
            yield _verdict(ruling, default, access.host or access.tool, again)

    def judge_command(
        self, access: Access, command: str, analysis: Analysis, *, enforced: bool, confined: bool
    ) -> Iterator[Verdict]:
        """`enforced`: our own sandbox will hold the command. `confined`: that, or the user's."""
        tool = access.tool
        named = [r for r in self.rulings if r.names(tool) and r.path is None and r.host is None]
        restrictive = any(r.command is not None and r.action != "allow" for r in named)
        default: Action = "allow" if self._runs_unasked(tool, enforced, confined) else "ask"
        # A glob might hide a word that a rule restricts.
        if analysis.obstacle is None and not (restrictive and analysis.globs):
            # To activate an environment runs its script, so that needs a yes to something.
            idle = all(is_activation(w) or only_reads(w, globs=False) for w in analysis.parts)
            at_a_root = stays_at_a_root(analysis.parts, access.cwd, self._places.roots)
            for words in analysis.parts:
                again, text = grants.for_part(tool, words), grants.spell(words)
                if analysis.globs and not grants.is_prefix(again):
                    again = grants.for_line(tool, command)
                seen = sightings(text) if restrictive else set()
                ruling = winner(
                    named, partial(_matches_command, () if analysis.loose else words, seen)
                )
                # What a rule hides in the work tree, git can still show from its commits.
                held = enforced and not (words[0] == "git" and self.hiding(tool))
                free = (words[0] != "git" or at_a_root) and (
                    (held and only_reads(words, globs=analysis.globs))
                    or (confined and shows_no_file(words))
                    or (is_activation(words) and not idle)
                )
                yield _verdict(
                    ruling, "allow" if free else default, _quote(text), again, by_mode=confined
                )
            return
        seen = sightings(command) if restrictive else set()
        ruling = winner(named, partial(_matches_command, (), seen))
        subject = f"{_quote(analysis.obstacle or command)}, which cannot be fully analysed,"
        again = grants.for_line(tool, command)
        verdict = _verdict(ruling, default, subject, again, by_mode=confined and not restrictive)
        if verdict.action == "allow" and restrictive:
            # It might hide a command that a rule restricts.
            verdict = _verdict(None, "ask", subject, again)
        yield verdict

    def hiding(self, tool: str) -> list[Ruling]:
        """The rules whose paths a search, a listing or a command must not show."""
        return [ruling for ruling in self.rulings if ruling.hides(tool)]

    def freezing(self) -> list[Ruling]:
        """The rules whose paths a command must not change."""
        return [r for r in self.rulings if r.action == "deny" and r.path and r.names("edit_file")]

    def _runs_unasked(self, tool: str, enforced: bool, confined: bool) -> bool:
        if self.profile.policy == "read_only":
            return enforced and (self._mode != "ask" or offers.asks_for(self.profile, tool))
        return self.profile.policy == "allow_all" or (confined and self._mode != "ask")

    def _default(self, kind: ToolKind, draft: bool) -> Action:
        free = kind in ("read", "other") or (kind == "edit" and (draft or self._mode == "auto"))
        return "allow" if free or self.profile.policy == "allow_all" else "ask"

    def _matches(self, access: Access, path: Path | None, writing: bool, ruling: Ruling) -> bool:
        # What may not be viewed may not be touched; what may not be edited may not be replaced.
        implied = (
            ruling.action == "deny"
            and ruling.path is not None
            and (ruling.tool == "view_file" or (writing and ruling.tool == "edit_file"))
        )
        named = ruling.names(access.tool) or ruling.tool == access.part_of
        if ruling.command is not None or not (implied or named):
            return False
        if ruling.host is not None and not (access.host and ruling.names_host(access.host)):
            return False
        return ruling.path is None or (path is not None and self._places.matches(ruling, path))

    def _guard(self, access: Access, path: Path, verdict: Verdict) -> Verdict:
        """Add the confinement and the prompts that ordinary rules do not lift."""
        if self.profile.policy == "allow_all":
            return verdict
        shown, writing = self._places.show(path), path in access.writes
        if writing and self.profile.policy == "read_only":
            return Verdict("deny", "The policy is read_only: files cannot be changed.")
        if writing and not self._places.is_inside(path):
            return Verdict("deny", f"{shown} is outside the workspace.")
        if self._places.is_private(path):
            return Verdict("deny", f"{shown} is part of agentls's own state or configuration.")
        if writing and self._places.is_protected(path):
            reason = f"{shown} decides what git or agentls runs, so a change to it always asks."
            return Verdict("ask", reason, needs_person=True)
        if writing and (runner := self._places.runner_of(path)):
            reason = f"{shown} decides what {runner} runs, so a change to it always asks."
            return Verdict("ask", reason, needs_person=True)
        if self._places.is_secret(path) and not self._lifts_secret(access, path, writing):
            stake = " A yes sends it to the model, unmasked." * (access.tool == "view_file")
            return Verdict("ask", f"{shown} is a secret file.{stake}", needs_person=True)
        return verdict

    def _lifts_secret(self, access: Access, path: Path, writing: bool) -> bool:
        return any(
            ruling.by_user
            and ruling.action == "allow"
            and self._places.names_secret(ruling)
            and self._matches(access, path, writing, ruling)
            for ruling in self.rulings
        )


def _lifts_mcp(named: list[Ruling]) -> bool:
    """An `ask` is meant to tighten, so it does not count."""
    return any(ruling.action == "allow" and not ruling.specific for ruling in named)


def _matches_command(words: Words, seen: set[Words], ruling: Ruling) -> bool:
    if ruling.command is None:
        return True
    prefixes = ruling.prefixes
    if ruling.action == "allow":
        return any(prefix and words[: len(prefix)] == prefix for prefix in prefixes)
    return any(resembles(sighting, prefix) for prefix in prefixes for sighting in seen)


def _verdict(
    ruling: Ruling | None,
    default: Action,
    subject: str,
    again: Remembered,
    *,
    by_mode: bool = False,
) -> Verdict:
    action = ruling.action if ruling else default
    if action == "allow":
        return ALLOW
    if action == "deny":
        return Verdict("deny", f"{subject} is denied by the rule {ruling}.")
    verdict = Verdict(
        "ask", f"{subject} needs approval.", remember=(again,), by_mode=by_mode and not ruling
    )
    if ruling and ruling.specific:
        # Somebody singled this out, so a yes to calls of its kind does not cover it.
        return replace(verdict, reason=f"The rule {ruling} asks for {subject}.", remember=())
    return verdict


def _quote(text: str) -> str:
    line = " ".join(text[: MAX_QUOTED_CHARS * 2].split())
    return f"`{line[:MAX_QUOTED_CHARS]}{'…' if len(line) > MAX_QUOTED_CHARS else ''}`"
