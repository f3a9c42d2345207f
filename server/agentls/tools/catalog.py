"""The built-in tools, in the order that the model is told of them."""

from typing import Any

from agentls.tools.ask_question import AskQuestion
from agentls.tools.base import Tool
from agentls.tools.files.apply_patch import ApplyPatch
from agentls.tools.files.create_file import CreateFile
from agentls.tools.files.delete_file import DeleteFile
from agentls.tools.files.edit_file import EditFile
from agentls.tools.files.find_file import FindFile
from agentls.tools.files.list_dir import ListDir
from agentls.tools.files.move_file import MoveFile
from agentls.tools.files.search_dir import SearchDir
from agentls.tools.files.view_file import ViewFile
from agentls.tools.load_skill import LoadSkill
from agentls.tools.shell.jobs import Jobs
from agentls.tools.shell.read_job import ReadJob
from agentls.tools.shell.run_command import RunCommand
from agentls.tools.shell.stop_job import StopJob
from agentls.tools.web.read_url import ReadUrl

EXTRAS = frozenset({"move_file", "delete_file", "read_url", "ask_question"})
"""Left out for the embedded model, which chooses worse among more tools."""
PATCH_REPLACES = frozenset({"create_file", "edit_file"})
"""A model that is told of apply_patch is not told of these, though it may call them."""


def builtin_tools(jobs: Jobs) -> list[Tool[Any]]:
    return [
        *(ViewFile(), ListDir(), FindFile(), SearchDir()),
        *(ApplyPatch(), CreateFile(), EditFile(), MoveFile(), DeleteFile()),
        *(RunCommand(jobs), ReadUrl(), AskQuestion(), LoadSkill()),
        *(ReadJob(jobs), StopJob(jobs)),
    ]
