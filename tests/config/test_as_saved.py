"""Files as people really save and type them."""

import codecs

from tests.support.project import first_request, problems, trust, write
from tests.support.saved_files import FILES


async def test_files_saved_on_windows_reach_the_model(editor, model, ws):
    for name, text in FILES.items():
        write(ws, name, codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    await trust(editor)
    request = await first_request(editor, model, profile="Docs")
    assert "Réponds en français.\nSois bref." in request.system
    assert "Prépare le café" in request.system
    assert "list_dir" not in request.tools
    assert await problems(editor) == []
