"""Steps that the tests of several folders take."""

import os

SEEDS = range(int(os.environ.get("AGENTLS_TEST_SEEDS", "3")))


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def events(editor, kind, **fields):
    """Those that have arrived so far."""
    wanted = {"type": kind, **fields}.items()
    return [event for event in editor.events if wanted <= event.items()]


async def restart(user, editor, **options):
    await editor.kill()
    return await user.editor(editor.ws, standalone=True, **options)
