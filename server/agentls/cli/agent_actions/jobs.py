"""An agent's background commands."""

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.session import Session
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls_protocol import methods

actions = Actions()


@actions.add(
    "jobs",
    "List or stop the background commands of an agent and its descendants",
    "last --stop 1",
    AGENT,
    arg("--stop", type=int, metavar="JOB", action="append", default=[], help="end it; repeatable"),
)
async def jobs(session: Session) -> None:
    agent = await session.agent()
    for number in session.args.stop:
        await agent.stop_job(number)
    running = await agent.call(methods.JOB_LIST)
    rows: list[Line] = [
        [(str(job.job), "cyan"), " ".join(job.urls), one_line(job.command)] for job in running.jobs
    ]
    session.report_table(running, ("JOB", "SERVES", "COMMAND"), rows, "No job is running.")
