"""Puts an approval or a question to the person at the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from agentls.cli.terminal.diffs import diff_lines, hunk_lines
from agentls.cli.terminal.screen import Line, Screen
from agentls.cli.terminal.text import compact_json, lines_of, one_line, readable_json
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.changes import FileChange
from agentls_protocol.wire import Mode


def describe(approval: Approval, *, named: bool) -> list[Line]:
    """All that a person needs to decide. Nothing that would be approved is cut."""
    who = f"[{one_line(approval.agent_name, 40)}] " if named else ""
    if approval.kind == "question":
        question: list[Line] = [[("? ", "bold yellow"), (who, "magenta"), (approval.title, "bold")]]
        for number, text in enumerate(approval.options or (), 1):
            question.append([(f"  {number}. ", "cyan"), one_line(text, 1000)])
        return question
    title = "Run a command" if approval.command and not approval.host else one_line(approval.title)
    lines: list[Line] = [[("? ", "bold yellow"), (who, "magenta"), (title, "bold")]]
    if approval.reason:
        lines.append([(f"  {one_line(approval.reason, 1000)}", "dim")])
    if approval.command is not None:
        for number, line in enumerate(lines_of(approval.command)):
            lines.append([("  > " if number else "  $ ", "dim"), line])
        if others := {key: value for key, value in approval.args.items() if key != "command"}:
            lines.append([(f"  with {compact_json(others)}", "dim")])
        if not approval.sandboxed:
            lines.append([("  It would run outside the sandbox.", "bold red")])
    elif approval.kind == "plan":
        lines += _plan_lines(approval.args["plan"])
    elif approval.diff:
        lines += diff_lines(approval.diff)
    else:
        lines += [["  " + line] for line in lines_of(readable_json(approval.args))]
    if approval.covers:
        lines.append([(f"  “Always” allows {one_line(approval.covers, 1000)}.", "dim")])
    return lines


def _plan_lines(plan: str) -> list[Line]:
    return [["  " + line] for line in lines_of(plan)]


class Picked(NamedTuple):
    hunks: list[int] | None
    reason: str | None = None


class Person(Protocol):
    def discard_typeahead(self) -> None: ...

    async def line(self, question: str) -> str:
        """Raises `EOFError` when no answer will come."""

    async def edit(self, text: str) -> str: ...


@dataclass(frozen=True)
class Dialogue:
    screen: Screen
    person: Person

    async def decide(self, approval: Approval, *, named: bool, can_skip: bool) -> Answer | None:
        """None if it was skipped. Raises `EOFError` when the input has ended."""
        self.person.discard_typeahead()
        self.screen.show(describe(approval, named=named))
        if approval.kind == "question":
            return await self._answer(approval.options or [], can_skip)
        if approval.kind == "plan":
            return await self._decide_plan(approval.args["plan"], can_skip)
        changes = approval.changes or []
        choices = {"y": "yes", "n": "no", "c": "comment"}
        if sum(len(change.hunks) for change in changes) > 1:
            choices["h"] = "by hunk"
        if approval.can_remember:
            choices |= {"a": "always (agent)", "w": "always (workspace)"}
        if can_skip:
            choices["s"] = "skip"
        match await self.choose("Allow?", choices):
            case "y":
                return Answer(decision="allow")
            case "a":
                return Answer(decision="allow", remember="agent")
            case "w":
                return Answer(decision="allow", remember="workspace")
            case "c":
                return Answer(decision="deny", reason=await self.person.line("Comment: ") or None)
            case "h":
                hunks, reason = await self.pick_hunks(changes)
                if hunks:
                    return Answer(decision="allow", hunks=hunks, reason=reason)
                return Answer(decision="deny", reason=reason)
            case "s":
                return None
        return Answer(decision="deny")

    async def pick_hunks(self, changes: Sequence[FileChange]) -> Picked:
        hunks = [(change, hunk) for change in changes for hunk in change.hunks]
        picked: list[int] = []
        for index, (change, hunk) in enumerate(hunks):
            self.screen.show(hunk_lines(change, hunk, f"Hunk {index + 1} of {len(hunks)}"))
            choices = {"y": "yes", "n": "no", "a": "this and the rest", "d": "none of the rest"}
            choices["c"] = "none of the rest, with a comment"
            match await self.choose("Take this hunk?", choices):
                case "y":
                    picked.append(hunk.id)
                case "a":
                    return Picked(picked + [hunk.id for _, hunk in hunks[index:]])
                case "c":
                    return Picked(picked, await self.person.line("Comment: ") or None)
                case "d":
                    break
        return Picked(picked)

    async def confirm(self, question: str) -> bool:
        self.person.discard_typeahead()
        try:
            return await self.choose(question, {"y": "yes", "n": "no"}) == "y"
        except EOFError:
            return False

    async def choose(self, question: str, choices: Mapping[str, str]) -> str:
        """A key of `choices`. There is no default, so a stray Enter decides nothing."""
        if len(choices) > 2:
            legend = [((f"  {key} ", "cyan"), (text, "dim")) for key, text in choices.items()]
            self.screen.show([[span for pair in legend for span in pair]], fit="words")
        while True:
            typed = (await self.person.line(f"{question} [{'/'.join(choices)}] ")).lower()
            for key, text in choices.items():
                if typed in (key, text):
                    return key

    async def _decide_plan(self, plan: str, can_skip: bool) -> Answer | None:
        choices = {"y": "yes, and ask", "a": "yes, in auto", "e": "edit", "n": "no", "c": "comment"}
        choices |= {"s": "skip"} if can_skip else {}
        while (key := await self.choose("Carry it out?", choices)) == "e":
            plan = (await self.person.edit(plan)).strip() or plan
            self.screen.show(_plan_lines(plan))
        if key in ("y", "a"):
            mode: Mode = "auto" if key == "a" else "ask"
            return Answer(decision="allow", mode=mode, args={"plan": plan})
        reason = await self.person.line("Comment: ") if key == "c" else None
        return None if key == "s" else Answer(decision="deny", reason=reason or None)

    async def _answer(self, options: Sequence[str], can_skip: bool) -> Answer | None:
        how = "A number or your own words" if options else "Your answer"
        typed = await self.person.line(f"{how} (empty to {'skip' if can_skip else 'decline'}): ")
        if not typed:
            return None if can_skip else Answer(decision="deny")
        numbered = {str(number): text for number, text in enumerate(options, 1)}
        return Answer(decision="allow", answer=numbered.get(typed, typed))
