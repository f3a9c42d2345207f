"""A SARIF fix, applied as a code host would, gives the text that the finding meant."""

import re

import pytest

from agentls.cli.turn.sarif import sarif
from agentls_protocol.findings import Finding


def log_for(path, line=1, message="Wrong", **fix):
    names = {"finding_id": "f", "agent_id": "a", "profile": "review", "severity": "hint"}
    place = {"path": path.name, "uri": path.as_uri(), "line": line, "end_line": line}
    return sarif([Finding(**names, **place, message=message, **fix)], path.parent, complete=True)


def fixed(text, log):
    [fix] = log["runs"][0]["results"][0]["fixes"]
    [replacement] = fix["artifactChanges"][0]["replacements"]
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    region = replacement["deletedRegion"]
    start, end = (
        starts[region[f"{side}Line"] - 1] + region[f"{side}Column"] - 1 for side in ("start", "end")
    )
    return text[:start] + replacement["insertedContent"]["text"] + text[end:]


@pytest.mark.parametrize(("bom", "eol"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("line", "old", "new"), [(1, "b", "x\ny"), (1, "b\nc", ""), (2, "c d\n", "e\n"), (3, "f", "g")]
)
def test_a_fix_replaces_just_the_quote(tmp_path, bom, eol, line, old, new):
    text, path = "é🙂 b\nc d\nf", tmp_path / "a.txt"
    path.write_bytes((bom + text.replace("\n", eol)).encode())
    log = log_for(path, line, old=old, new=new)
    assert fixed(text.replace("\n", eol), log) == text.replace(old, new).replace("\n", eol)


@pytest.mark.parametrize("saved", [None, b"", b"x x\n", b"y\nx\n", b"\xff x\n"])
def test_a_fix_with_no_certain_place_is_left_out(tmp_path, saved):
    if saved is not None:
        (tmp_path / "a.txt").write_bytes(saved)
    assert "fixes" not in log_for(tmp_path / "a.txt", old="x", new="z")["runs"][0]["results"][0]


def test_a_message_holds_no_link_or_placeholder(tmp_path):
    [result] = log_for(tmp_path / "a.txt", message="f[0](1) or {0}")["runs"][0]["results"]
    assert result["message"]["text"] == "f[0] (1) or {{0}}"
