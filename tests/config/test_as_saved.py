"""Files as people really save and type them."""

import codecs
import json

from tests.support.project import first_request, problems, trust, write

PROFILE = """\
description: Révise le café
policy: read_only
instructions: |
  Réponds en français.
  Sois bref.
disable: [list_dir, read_url]
rules:
  - deny: view_file
    path: "privé/**"
limits:
  turn:
    tool_calls: 5
    seconds: 90
"""
SETTINGS = """\
secrets:
  - clé.txt
hooks:
  - event: before_tool
    command: echo déjà
    timeout: 90
"""
SERVERS = json.dumps(
    {"mcpServers": {"notes": {"command": "serve", "args": ["é"], "env": {"Key": "à"}}}},
    indent=2,
    ensure_ascii=False,
)
SKILL = "---\nname: café\ndescription: Prépare le café\n---\nMouds.\nVerse.\n"
FILES = {
    ".agentls/agents/docs.yaml": PROFILE,
    ".agentls/config.yaml": SETTINGS,
    ".agentls/mcp.json": SERVERS,
    ".agents/skills/cafe/SKILL.md": SKILL,
}


async def test_files_saved_on_windows_reach_the_model(editor, model, ws):
    for name, text in FILES.items():
        write(ws, name, codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    await trust(editor)
    request = await first_request(editor, model, profile="Docs")
    assert "Réponds en français.\nSois bref." in request.system
    assert "Prépare le café" in request.system
    assert "list_dir" not in request.tools
    assert await problems(editor) == []
