"""One file of each kind that a project configures agents with, none of them ASCII."""

import json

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
