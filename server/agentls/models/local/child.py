"""A child's side of the pipes to the daemon."""

import json
import os
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

MAX_ERROR_LENGTH = 500

Report = Callable[[str], None]


def run_child(work: Callable[[dict[str, Any], Report], str]) -> None:
    """Do the job on standard input, report the result, and stay until the input closes."""
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Libraries print.

    def send(kind: str, text: str) -> None:
        print(json.dumps({kind: text}), file=reports, flush=True)

    def exit_with_parent() -> None:
        while os.read(0, 1):
            pass
        os._exit(0)

    job = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=exit_with_parent)
    watcher.start()
    try:
        send("result", work(job, lambda text: send("status", text)))
    except Exception as error:
        traceback.print_exc()
        send("error", " ".join(str(error).split())[:MAX_ERROR_LENGTH].rstrip("."))
        os._exit(1)
    watcher.join()
