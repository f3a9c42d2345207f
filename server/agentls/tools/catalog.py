"""The built-in tools, in the order that the model is told of them."""

from typing import Any

from agentls.tools.ask_question import AskQuestion
from agentls.tools.base import Tool
from agentls.tools.create_file import CreateFile
from agentls.tools.delete_file import DeleteFile
from agentls.tools.edit_file import EditFile
from agentls.tools.find_file import FindFile
from agentls.tools.jobs import Jobs
from agentls.tools.list_dir import ListDir
from agentls.tools.load_skill import LoadSkill
from agentls.tools.move_file import MoveFile
from agentls.tools.read_job import ReadJob
from agentls.tools.read_url import ReadUrl
from agentls.tools.run_command import RunCommand
from agentls.tools.search_dir import SearchDir
from agentls.tools.stop_job import StopJob
from agentls.tools.view_file import ViewFile

EXTRAS = frozenset({"move_file", "delete_file", "read_url", "ask_question"})
"""Left out for the embedded model, which chooses worse among more tools."""


def builtin_tools(jobs: Jobs) -> list[Tool[Any]]:
    return [
        *(ViewFile(), ListDir(), FindFile(), SearchDir()),
        *(CreateFile(), EditFile(), MoveFile(), DeleteFile()),
        *(RunCommand(jobs), ReadUrl(), AskQuestion(), LoadSkill()),
        *(ReadJob(jobs), StopJob(jobs)),
    ]
