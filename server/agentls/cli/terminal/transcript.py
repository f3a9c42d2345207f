"""Draws events as lines of a screen."""

import time
from itertools import groupby

from agentls.cli.terminal.diffs import diff_lines
from agentls.cli.terminal.screen import Fit, Line, Screen, Span
from agentls.cli.terminal.text import counted, lines_of, one_line, spent
from agentls.system.bounded import drop_oldest
from agentls.system.display import clip
from agentls_protocol import events
from agentls_protocol import transcript as fold
from agentls_protocol.findings import Finding
from agentls_protocol.wire import ErrorInfo

MAX_DIFF_LINES = 200
MAX_NAMES = 10_000
OUTPUT_LINES = 5
FAILURE_LINES = 10
PLAN_LINES = 8
_STEPS = {"completed": ("✓", "dim"), "in_progress": ("▸", "bold")}
STATUS_STYLES = {
    **dict.fromkeys(("ok", "completed", "allow"), "green"),
    **dict.fromkeys(("running", "in_progress"), "cyan"),
    **dict.fromkeys(("waiting", "interrupted", "limited", "warning", "paused"), "yellow"),
    **dict.fromkeys(("failed", "error", "denied", "problem"), "red"),
}


def status_span(status: str) -> Span:
    return status, STATUS_STYLES.get(status, "dim")


def finding_lines(finding: Finding) -> list[Line]:
    place = f"{one_line(finding.path, 4096)}:{finding.line}: "
    first, *more = lines_of(finding.message) or [""]
    lines: list[Line] = [[(place, "bold"), status_span(finding.severity), ": ", first]]
    lines += [["  " + line] for line in more]
    if finding.new is not None:
        lines += [[("  -" + line, "red")] for line in lines_of(finding.old or "")]
        lines += [[("  +" + line, "green")] for line in lines_of(finding.new)]
    return lines


class Prose:
    """The model's text as it streams: finished lines are shown, and the last one stays live."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._unfinished = ""
        self._fenced = False

    def add(self, text: str) -> None:
        *finished, self._unfinished = (self._unfinished + text).split("\n")
        self._screen.set_unfinished(self._unfinished)
        drawn = (each for line in finished for each in self._drawn(line.removesuffix("\r")))
        for fit, lines in groupby(drawn, lambda each: each[0]):
            self._screen.show([line for _, line in lines], fit=fit)

    def end(self) -> None:
        if self._unfinished:
            self.add("\n")
        self._fenced = False

    def _drawn(self, line: str) -> list[tuple[Fit, Line]]:
        """Code is left for the terminal to wrap, so that a copy of it is exact."""
        self._fenced ^= line.lstrip().startswith("```")
        return [("wrap" if self._fenced else "words", [line])]


class Transcript:
    """What `main` writes is streamed if `text`; other agents' lines carry their names.

    With `whole`, nothing else tells of prompts, approvals, findings and the ends of turns. A `chat`
    brings its own prose, asks for approvals itself, and has the cost in its status line.
    """

    def __init__(
        self,
        screen: Screen,
        main: str | None,
        *,
        text: bool,
        whole: bool,
        chat: Prose | None = None,
    ) -> None:
        self._screen = screen
        self._main = main
        self._streams_text = text
        self._whole = whole
        self._in_chat = chat is not None
        self._prose = chat or Prose(screen)
        self._names: dict[str, str] = {}
        self._folds: dict[str, fold.Transcript] = {}
        """By agent, while its turn lasts."""
        self._seen_diffs: dict[tuple[str, str], str | None] = {}
        self._retried: ErrorInfo | None = None

    def name(self, agent_id: str, name: str) -> None:
        self._names[agent_id] = name
        drop_oldest(self._names, MAX_NAMES)

    def saw_diff(self, agent_id: str, call_id: str, diff: str | None) -> None:
        """The person was shown this, so it is not repeated when it lands."""
        self._seen_diffs[agent_id, call_id] = diff

    @property
    def output(self) -> list[Line]:
        """The latest lines of the running tools."""
        calls = (call for each in self._folds.values() for call in each.running.values())
        return [line for call in calls for line in _ending_of(call.live)][-OUTPUT_LINES:]

    @property
    def checklist(self) -> list[Line]:
        """The main agent's plan, around the step that it is at."""
        plan = self._folds[self._main].plan if self._main in self._folds else []
        done = sum(status == "completed" for _, status in plan)
        return _plan_lines(plan[max(0, min(done - 1, len(plan) - PLAN_LINES)) :][:PLAN_LINES])

    def add(self, event: events.Event) -> None:
        if event.agent_id not in self._folds:
            self._folds[event.agent_id] = fold.Transcript(keep=1)  # The screen has the rest.
            drop_oldest(self._folds, MAX_NAMES)
        item = self._folds[event.agent_id].apply(event)
        if event.agent_id == self._main:
            if isinstance(event, events.TextDelta) and self._streams_text:
                self._prose.add(event.text)
            elif isinstance(event, _ENDS_TEXT):
                self.flush()
        if lines := self._lines(event, item):
            self._screen.show([[*self._label(event), *lines[0]], *lines[1:]])
        if isinstance(event, events.TurnEnded):
            self._folds.pop(event.agent_id, None)

    def flush(self) -> None:
        self._prose.end()

    def _label(self, event: events.Event) -> list[Span]:
        if event.agent_id == self._main:
            return []
        name = one_line(self._names.get(event.agent_id, event.agent_id), 30)
        clock = time.strftime("%H:%M:%S ", time.localtime(event.time))
        return [("" if self._main else clock, "dim"), (f"[{name}] ", "magenta")]

    def _lines(self, event: events.Event, item: fold.Item | None) -> list[Line]:
        is_main = event.agent_id == self._main
        match event:
            case events.TurnStarted():
                self.name(event.agent_id, event.trigger or event.agent_name)
                if not is_main:
                    return [[("› ", "cyan"), one_line(event.text.lstrip().partition("\n")[0], 100)]]
                if self._whole:
                    said = [*lines_of(event.text), *(f"+ {a}" for a in event.attachments or ())]
                    return [[]] * self._in_chat + [[("› ", "cyan"), (s, "bold")] for s in said]
            case events.MessageAdded() if is_main and self._in_chat and event.kind != "note":
                return [[("› ", "cyan"), (line, "bold")] for line in lines_of(event.text)]
            case events.TurnEnded() if is_main and self._in_chat:
                return [] if event.status == "completed" else self._ending(event)
            case events.TurnEnded() if self._whole or not is_main:
                return self._ending(event)
            case events.ToolEnded():
                return self._tool(event, item if isinstance(item, fold.Call) else None)
            case events.ApprovalRequested() if self._whole and not self._in_chat:
                hint = f"  ({event.approval_id})"
                return [[("? ", "bold yellow"), one_line(event.title), (hint, "dim")]]
            case events.FindingsReported() if self._whole:
                found = [line for finding in event.findings for line in finding_lines(finding)]
                return [[(counted(len(event.findings), "finding"), "bold")], *found]
            case events.Notice() if event.level == "warning":
                return [[("warning: ", "yellow"), event.message]]
            case events.RequestRetried() if event.attempt == 1 or event.error != self._retried:
                self._retried = event.error
                again = f"Asking {event.model} again in {event.delay:.0f} s."
                return [[("warning: ", "yellow"), f"{event.error.message} {again}"]]
            case events.ChildStarted():
                self.name(event.child_id, event.name)
        remark = _remark(event)
        return [[(one_line(remark, 500), "dim")]] if remark else []

    def _ending(self, event: events.TurnEnded) -> list[Line]:
        lines: list[Line] = [[status_span(event.status), (f" · {spent(event.usage)}", "dim")]]
        if event.error:
            lines.append(["  " + event.error.message])
        if self._main is None:
            lines += [["  " + line] for line in lines_of(event.text)]
        return lines

    def _tool(self, event: events.ToolEnded, call: fold.Call | None) -> list[Line]:
        title = one_line(call.start.title if call else event.tool)
        seen = self._seen_diffs.pop((event.agent_id, event.call_id), None)
        if event.status == "error" and event.tool == "run_command":
            # What went wrong stands at the end of a command's output.
            return [[("✗ ", "red"), title], *_ending_of(event.output, FAILURE_LINES)]
        if event.status != "ok":
            why = f"  {one_line(event.output, 160) or event.status}"
            return [[("✗ ", "red"), title, (why, "dim")]]
        lines: list[Line] = [[("✓ ", "green"), (title, "dim")]]
        if event.tool == "run_command":
            lines += _ending_of(event.output)
        elif call and (plan := call.plan):
            # While it is under way, a terminal has it in the live part.
            done = all(status == "completed" for _, status in plan)
            lines += _plan_lines(plan) if done or not self._screen.is_terminal else []
        if event.diff and event.diff != seen and (self._screen.is_terminal or self._whole):
            diff = diff_lines(event.diff)
            lines += diff[:MAX_DIFF_LINES]
            if len(diff) > MAX_DIFF_LINES:
                lines.append([(f"… {counted(len(diff) - MAX_DIFF_LINES, 'more line')}", "dim")])
        return lines


def _ending_of(output: str, count: int = OUTPUT_LINES) -> list[Line]:
    last = [line for line in lines_of(output) if line.strip()][-count:]
    return [[("  " + clip(line.rstrip().rpartition("\r")[2], 300), "dim")] for line in last]


def _plan_lines(plan: list[tuple[str, str]]) -> list[Line]:
    marked = ((step, *_STEPS.get(status, ("○", ""))) for step, status in plan)
    return [[(f"  {mark} {one_line(step)}", style)] for step, mark, style in marked]


_ENDS_TEXT = (events.RequestEnded, events.RequestRetried, events.TurnResumed, events.TurnEnded)


def _remark(event: events.Event) -> str | None:
    match event:
        case events.Notice():
            return event.message
        case events.TurnResumed():
            return "The interrupted turn goes on."
        case events.MessageAdded() if event.kind != "note":
            return f"{event.kind.replace('_', '-')}: {event.text}"
        case events.HistoryCompacted():
            what = "Cleared old tool output," if event.cleared else "Compacted"
            return f"{what} from {event.tokens_before:,} to {event.tokens_after:,} tokens."
        case events.HistoryMoved():
            return f"The history continues from entry {event.head}."
        case events.FilesReverted():
            files = f"{'Redone' if event.redo else 'Undone'}: {', '.join(event.changed)}"
            return f"{files}. {event.summary}" if event.summary else files
        case events.Transferred():
            return f"{event.source} handed over to {event.target}."
        case events.MailSent():
            return f"mail from {event.mail.sender} to {event.mail.to}: {event.mail.text}"
        case events.TaskChanged():
            return f"task {event.task.task_id} is {event.task.status}: {event.task.title}"
    return None
