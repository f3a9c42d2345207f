"""Steps that the tests of several folders take."""


def events(editor, kind, **fields):
    """Those that have arrived so far."""
    wanted = {"type": kind, **fields}.items()
    return [event for event in editor.events if wanted <= event.items()]


async def restart(user, editor, **options):
    await editor.kill()
    return await user.editor(editor.ws, standalone=True, **options)
