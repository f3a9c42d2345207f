"""What the fleet tells the model."""

from collections.abc import Sequence

from agentls_fleet.job import Job
from agentls_fleet.state import Decision
from agentls_protocol.content import inert

_UNATTENDED = (
    "You work unattended, in a fresh clone. Commit your work on the current branch. Do not push: "
    "that is done for you."
)
_RESUMED = (
    "This run was interrupted, and goes on in a new clone at another path. Your commits and files "
    "are as last saved. Ignored files, /tmp and background jobs are gone. The step that was under "
    "way may be lost, or may have had effects elsewhere. Check where you are, and go on."
)


def instructions(job: Job) -> str:
    check = f" Your work counts once this command passes:\n{job.check}" if job.check else ""
    return _UNATTENDED + check


def resumed(decisions: Sequence[Decision]) -> str:
    return "\n\n".join([_RESUMED, *map(_decided, decisions)])


def check_failed(job: Job, output: str) -> str:
    return f"The check failed. Fix the cause.\n\n$ {job.check}\n{inert(output)}"


def commit_message(job: Job) -> str:
    return job.prompt.partition("\n")[0][:72] + "\n"


def _decided(decision: Decision) -> str:
    verdict = "Yes. Make that call again, unchanged." if decision.allow else "No."
    if decision.allow and decision.text:
        verdict = "They have answered."
    words = f"\nThey said: {decision.text}" if decision.text else ""
    return f"A person was asked: {inert(decision.title)}\n{verdict}{words}"
