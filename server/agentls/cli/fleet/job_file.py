"""Reads a job as profiles are read: as people save it, and with the line of each mistake."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentls.config.disk import BadFile, read_text
from agentls.config.fields import to_seconds
from agentls.config.formats.document import Document
from agentls_fleet.job import Job
from agentls_protocol.errors import AgentlsError

_DURATIONS = ("command", "heartbeat", "seconds")
_REMOTE = re.compile(r"[^/\\]{2,}:")


def read_job(path: Path) -> Job:
    document = Document(path := path.absolute())
    try:
        document.parse(read_text(path))
    except BadFile as error:
        document.fail(error)
    else:
        data = {key: value for key, value in document.data.items() if value is not None}
        _read_durations(data.get("limits"))
        if isinstance(data.get("repos"), str):
            data["repos"] = [data["repos"]]
        if job := document.validate(Job, data):
            for repo in job.repos:
                repo.url = _anchored(repo.url, path.parent)
            job.store = job.store and _anchored(job.store, path.parent)
            # Again, since two spellings may have become one URL.
            if job := document.validate(Job, job.model_dump()):
                return job
    raise AgentlsError("bad_config", document.explain(document.errors))


def _read_durations(limits: Any) -> None:
    for key, value in limits.items() if isinstance(limits, dict) else ():
        _read_durations(value)
        if key in _DURATIONS:
            with suppress(ValueError):  # Validation reports it, with its line.
                limits[key] = to_seconds(value)


def _anchored(url: str, folder: Path) -> str:
    return url if _REMOTE.match(url) else os.path.abspath(folder / os.path.expanduser(url))
