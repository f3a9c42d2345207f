"""Draws events as lines of a screen."""

import time
from itertools import groupby

from agentls.cli.terminal.diffs import diff_lines
from agentls.cli.terminal.screen import Fit, Line, Screen, Span
from agentls.cli.terminal.text import counted, lines_of, one_line, spent
from agentls.system.bounded import drop_oldest
from agentls_protocol import events
from agentls_protocol.findings import Finding
from agentls_protocol.wire import ErrorInfo

MAX_DIFF_LINES = 200
MAX_NAMES = 10_000
OUTPUT_LINES = 5
FAILURE_LINES = 10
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


class Transcript:
    """What `main` writes is streamed if `text`; other agents' lines carry their names.

    With `whole`, nothing else tells of prompts, approvals, findings and the ends of turns.
    """

    def __init__(self, screen: Screen, main: str | None, *, text: bool, whole: bool) -> None:
        self._screen = screen
        self._main = main
        self._streams_text = text
        self._whole = whole
        self._names: dict[str, str] = {}
        self._titles: dict[tuple[str, str], str] = {}
        self._seen_diffs: dict[tuple[str, str], str | None] = {}
        self._output = ""
        self._unfinished = ""
        self._fenced = False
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
        return [[("  " + line, "dim")] for line in lines_of(self._output)[-OUTPUT_LINES:]]

    def add(self, event: events.Event) -> None:
        match event:
            case events.TextDelta() if event.agent_id == self._main and self._streams_text:
                self._stream(event.text)
            case events.TextDelta() | events.ReasoningDelta():
                pass
            case events.ToolOutput():
                self._output = (self._output + event.text)[-4000:]
            case _:
                if event.agent_id == self._main and isinstance(event, _ENDS_TEXT):
                    self.flush()
                if lines := self._lines(event):
                    self._screen.show([[*self._label(event), *lines[0]], *lines[1:]])

    def flush(self) -> None:
        if self._unfinished:
            self._stream("\n")
        self._fenced = False

    def _stream(self, text: str) -> None:
        *finished, self._unfinished = (self._unfinished + text).split("\n")
        self._screen.set_unfinished(self._unfinished)
        for fit, lines in groupby(finished, self._fit):
            self._screen.show([[line.removesuffix("\r")] for line in lines], fit=fit)

    def _fit(self, line: str) -> Fit:
        """Code is left for the terminal to wrap, so that a copy of it is exact."""
        self._fenced ^= line.lstrip().startswith("```")
        return "wrap" if self._fenced else "words"

    def _label(self, event: events.Event) -> list[Span]:
        if event.agent_id == self._main:
            return []
        name = one_line(self._names.get(event.agent_id, event.agent_id), 30)
        clock = time.strftime("%H:%M:%S ", time.localtime(event.time))
        return [("" if self._main else clock, "dim"), (f"[{name}] ", "magenta")]

    def _lines(self, event: events.Event) -> list[Line]:
        is_main = event.agent_id == self._main
        match event:
            case events.TurnStarted():
                self.name(event.agent_id, event.trigger or event.agent_name)
                if not is_main:
                    return [[("› ", "cyan"), one_line(event.text.lstrip().partition("\n")[0], 100)]]
                if self._whole:
                    said = [*lines_of(event.text), *(f"+ {a}" for a in event.attachments or ())]
                    return [[("› ", "cyan"), (line, "bold")] for line in said]
            case events.TurnEnded() if self._whole or not is_main:
                return self._ending(event)
            case events.ToolStarted():
                self._titles[event.agent_id, event.call_id] = event.title
            case events.ToolEnded():
                return self._tool(event)
            case events.ApprovalRequested() if self._whole:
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

    def _tool(self, event: events.ToolEnded) -> list[Line]:
        call = event.agent_id, event.call_id
        title = one_line(self._titles.pop(call, event.tool))
        seen = self._seen_diffs.pop(call, None)
        self._output = ""
        if event.status == "error" and event.tool == "run_command":
            # What went wrong stands at the end of a command's output.
            last = [line for line in lines_of(event.output) if line.strip()][-FAILURE_LINES:]
            return [[("✗ ", "red"), title], *([("  " + one_line(x, 300), "dim")] for x in last)]
        if event.status != "ok":
            why = f"  {one_line(event.output, 160) or event.status}"
            return [[("✗ ", "red"), title, (why, "dim")]]
        lines: list[Line] = [[("✓ ", "green"), (title, "dim")]]
        if event.diff and event.diff != seen and (self._screen.is_terminal or self._whole):
            diff = diff_lines(event.diff)
            lines += diff[:MAX_DIFF_LINES]
            if len(diff) > MAX_DIFF_LINES:
                lines.append([(f"… {counted(len(diff) - MAX_DIFF_LINES, 'more line')}", "dim")])
        return lines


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
