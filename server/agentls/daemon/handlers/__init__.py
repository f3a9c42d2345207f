"""The methods that clients call. Each converts its params, makes a call below, and replies."""

from agentls.daemon.handlers import (  # noqa: F401  Importing one fills the table.
    agents,
    approvals,
    configuration,
    conversation,
    drafts,
    extensions,
    files,
    findings,
    teams,
    triggers,
    turns,
)
from agentls.daemon.handlers.table import HANDLERS

__all__ = ["HANDLERS"]
