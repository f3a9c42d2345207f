"""The Python, TypeScript and Lua folds make the same items of the same events."""

# ruff: noqa: E501  The drivers are in other languages.

import json
import subprocess
from pathlib import Path

import pytest

from agentls_client.events import parse_event
from agentls_protocol import events
from agentls_protocol.transcript import Call, Prose, Transcript
from tests.support.neovim import LOAD
from tests.support.programs import program
from tests.vscode.launch import EXTENSION, installed_modules

CASES = json.loads((Path(__file__).parents[2] / "protocol/transcript-cases.json").read_text())
STREAMS = [
    [{"agentId": "a", "turnId": "t", "seq": n, **event} for n, event in enumerate(case["events"])]
    for case in CASES
]
TYPESCRIPT = """
import { apply } from "./src/webview/transcript";
function plain(item) {
  if (item.kind !== "call") return item.kind === "note" ? ["note"] : [item.kind, item.text];
  const state = item.end?.status ?? (item.waiting ? "waiting" : "running");
  return ["call", item.start.callId, state, item.end ? "" : item.live];
}
const streams = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(streams.map((events) => events.reduce(apply, []).flatMap((turn) => [
  ["prompt", turn.start.text], ...turn.items.map(plain), ...(turn.end ? [["end", turn.end.status]] : []),
]))));
"""
LUA = """
local function plain(item)
  if item.kind == "call" then
    local state = item.result and item.result.status or item.waiting and "waiting" or "running"
    return { "call", item.event.callId, state, item.live }
  end
  return { item.kind, item.parts and table.concat(item.parts) or item.event.status or item.event.text }
end
io.write(vim.json.encode(vim.tbl_map(function(events)
  local transcript = require("agentls.chat.transcript").new()
  for _, event in ipairs(events) do
    transcript:apply(event)
  end
  return vim.iter(transcript.items):filter(function(item) return not item.void end):map(plain):totable()
end, vim.json.decode(io.read("*a")))))
"""


def plain(item):
    match item:
        case Prose():
            return [item.kind, item.text]
        case Call():
            state = item.end.status if item.end else "waiting" if item.waiting else "running"
            return ["call", item.start.call_id, state, item.live]
        case events.TurnStarted():
            return ["prompt", item.text]
        case events.TurnEnded():
            return ["end", item.status]
        case events.MessageAdded():
            return ["message", item.text]
    return ["note"]


def check(folded):
    for case, items in zip(CASES, folded, strict=True):
        assert items == case["items"], case["name"]


def folded_by(*command, **options):
    return json.loads(
        subprocess.check_output(command, input=json.dumps(STREAMS).encode(), **options)
    )


def test_the_python_fold():
    transcripts = [Transcript() for _ in STREAMS]
    for transcript, stream in zip(transcripts, STREAMS, strict=True):
        for event in stream:
            transcript.apply(parse_event(event))
    check([*map(plain, transcript.items)] for transcript in transcripts)


@pytest.mark.editor
def test_the_typescript_fold(tmp_path):
    script = tmp_path / "driver.js"
    bundle = [installed_modules() / ".bin/esbuild", "--bundle", "--platform=node"]
    subprocess.run(
        [*bundle, f"--outfile={script}"], input=TYPESCRIPT, text=True, cwd=EXTENSION, check=True
    )
    check(folded_by(program("node"), script))


@pytest.mark.editor
def test_the_lua_fold(tmp_path):
    (script := tmp_path / "driver.lua").write_text(LOAD + LUA)
    check(folded_by(program("nvim"), "--clean", "-l", script, env={"HOME": str(tmp_path)}))
