"""The totals of each agent."""

from collections.abc import Sequence

from benchmarks.table import markdown, number
from benchmarks.tasks.attempt import Attempt


def line(attempt: Attempt) -> str:
    ending = {0: "", None: ", out of time"}.get(
        attempt.exit_status, f", exit status {attempt.exit_status}"
    )
    answered = attempt.spent.requests > attempt.spent.unanswered
    verdict = "solved it" if attempt.solved else "failed" if answered else "got no whole reply"
    return (
        f"{attempt.task}: {attempt.agent} {verdict} "
        f"(requests: {attempt.spent.requests}, {attempt.seconds:.0f} s{ending})"
    )


def table(attempts: Sequence[Attempt]) -> str:
    agents = list(dict.fromkeys(attempt.agent for attempt in attempts))
    columns = [_totals([a for a in attempts if a.agent == agent]) for agent in agents]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    return markdown([["", *agents], *rows])


def _totals(attempts: Sequence[Attempt]) -> dict[str, str]:
    spent = [attempt.spent for attempt in attempts]
    read, cached = sum(s.input_tokens for s in spent), sum(s.cached_tokens for s in spent)
    return {
        "Tasks solved": f"{sum(attempt.solved for attempt in attempts)} of {len(attempts)}",
        "Input tokens": number(read),
        "Of those, cached": f"{cached / read:.0%}" if read else "-",
        "Output tokens": number(sum(s.output_tokens for s in spent)),
        "Requests": number(sum(s.requests for s in spent)),
        "Of those, refused or cut off": number(sum(s.unanswered for s in spent)),
        "Failed tool calls": number(sum(attempt.failed_calls for attempt in attempts)),
        "Tasks out of time": number(sum(attempt.exit_status is None for attempt in attempts)),
        "Tasks with no whole reply": number(sum(s.requests == s.unanswered for s in spent)),
        "Time, s": number(round(sum(attempt.seconds for attempt in attempts))),
    }
