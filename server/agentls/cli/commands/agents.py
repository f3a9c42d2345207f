"""`agentls agents`."""

from argparse import ArgumentParser

from agentls.cli.actions import add_actions
from agentls.cli.actions import run_action as run
from agentls.cli.agent_actions import branching, drafts, jobs, keeping, reviewing, steering, viewing

__all__ = ["configure", "run"]


def configure(parser: ArgumentParser) -> None:
    parser.epilog = """\
examples:
  agentls agents
  agentls agents follow last
  agentls agents steer last "Leave the tests alone\""""
    subjects = (viewing, steering, jobs, branching, drafts, reviewing, keeping)
    add_actions(parser, [action for subject in subjects for action in subject.actions])
