"""Hooks for the tests. Run as a script, it is `scripted` as a command."""

import json
import os
import sys
from urllib.parse import unquote


def note_and_reply(call):
    workspace = unquote(call["workspace"].removeprefix("file://"))
    with open(os.path.join(workspace, "calls"), "a") as calls:
        print(json.dumps(call), file=calls)
    with open(os.path.join(workspace, "replies.json")) as replies:
        return json.load(replies)[call["event"]]


def scripted(call):
    return note_and_reply(call.to_json())


def exits(call):
    sys.exit(1)


async def raises(call):
    raise ValueError("oops")


def hangs(call):
    import threading

    threading.Event().wait()


def says_no(call):
    return False


def prints(call):
    print("FROM-PRINT", flush=True)
    os.write(1, b"FROM-DESCRIPTOR\n")


if __name__ == "__main__":
    print(json.dumps(note_and_reply(json.load(sys.stdin)) or {}))
