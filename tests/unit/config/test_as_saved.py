"""Files as people really save and type them."""

import re
import unicodedata

import pytest

from tests.support.project import write
from tests.support.saved_files import FILES, PROFILE

KEY = r'(?m)^([ -]*"?)(?!Key|notes)([a-zA-Z_]+)("?:)'
FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "spaces at line ends": lambda text: re.sub(r"(?<![.])\n", "  \n", text).encode(),
    "spaces around colons": lambda text: re.sub(KEY + " ", r"\1\2\3   ", text).encode(),
    "capital keys": lambda t: re.sub(KEY, lambda m: m[1] + m[2][0].upper() + m[2][1:] + m[3], t),
    "upper-case keys": lambda t: re.sub(KEY, lambda m: m[1] + m[2].upper() + m[3], t),
    "hyphens": lambda text: re.sub(r"(read|tool|before)_(only|calls|tool)", r"\1-\2", text),
    "capital choices": lambda t: t.replace("read_only", "Read Only").replace("before_t", "BeforeT"),
    "durations": lambda text: text.replace("90", "1m 30s"),
    "commas for a list": lambda text: text.replace("[list_dir, read_url]", "list_dir, read_url"),
}


def meaning(loader, workspace, files):
    for name, content in files.items():
        write(workspace, name, content.encode() if isinstance(content, str) else content)
    loader.set_trust(workspace, True)
    config = loader.load(workspace)
    assert config.problems == []
    skills = [(skill.name, skill.description, skill.body) for skill in config.skills.values()]
    return config.profile("docs").model_dump(), config.settings.model_dump(), skills


@pytest.mark.parametrize("form", FORMS)
def test_each_form_means_the_same_as_the_clean_one(loader, tmp_path, form):
    changed = {name: FORMS[form](text) for name, text in FILES.items()}
    assert meaning(loader, tmp_path / "b", changed) == meaning(loader, tmp_path / "a", FILES)


def test_file_names_may_have_any_case_and_either_suffix(loader, tmp_path):
    names = [".agentls/Agents/Docs.YML", ".agentls/Config.yml", ".agentls/MCP.json"]
    renamed = dict(zip([*names, ".agents/skills/cafe/skill.md"], FILES.values(), strict=True))
    assert meaning(loader, tmp_path / "b", renamed) == meaning(loader, tmp_path / "a", FILES)


def test_a_profiles_name_ignores_case_and_the_form_of_accents(loader, locations, ws):
    write(locations.config, unicodedata.normalize("NFD", "agents/Révise.yaml"), PROFILE)
    assert loader.load(ws).profile(" RÉVISE ").policy == "read_only"


@pytest.mark.parametrize("name", FILES)
def test_a_legacy_encoding_is_named_as_the_cause(loader, ws, name):
    write(ws, name, FILES[name].encode("latin-1"))
    (problem,) = loader.load(ws).problems
    assert "UTF-8" in problem.message
    assert not FILES[name].split("\n")[problem.line - 1].isascii()


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("policy: read_only\nrules:\n\t- deny: view_file\n", 3, "not tabs"),
        ("policy: read_only\ndisable: *_file\n", 2, "in quotes"),
        ("policy: read_only\npolicy: allow_all\n", 2, "given twice"),
        ("policy: read_only\nPolicy: allow_all\n", 1, "given twice"),
        ('policy: read_only\ninstructions: "open\n\n\nmodel: x\n', 2, "Invalid YAML"),
        ("policy: readonly\n", 1, "read_only"),
        ("policy: read_only\nrules:\n  - allow: edit_file\n    path:\n", 3, "`path` has no value"),
        ("policy: read_only\nrules:\n  - deny: veiw_file\n", 3, "Did you mean `view_file`"),
        ("policy: read_only\nlimits:\n  turn:\n    requets: 3\n", 4, "Did you mean `requests`"),
        ("policy: read_only\ntriggers:\n  - {prompt: x, every: soon}\n", 3, "duration"),
        ("policy: read_only\ndisable: [List_Dir]\n", 2, "Did you mean `list_dir`"),
        ("- policy: read_only\n", 1, "key: value"),
        ("", 1, "no policy"),
    ],
)
def test_a_mistake_is_reported_with_its_line(loader, locations, ws, text, line, cause):
    write(locations.config, "agents/docs.yaml", text)
    config = loader.load(ws)
    assert [(p.line, cause in p.message) for p in config.problems] == [(line, True)], (
        config.problems
    )
    assert "docs" not in config.profiles


def test_mcp_json_as_other_tools_write_it(loader, locations, ws):
    text = """
    { // VS Code's form
      "inputs": [],
      "servers": {
        "web": {"type": "streamableHttp", "url": "http://127.0.0.1:1/a//b", "timeout": 30000,},
        /* off */ "off": {"command": "x", "disabled": true},
        "cli": {"command": "x", "args": [8080], "excludeTools": ["rm"], "autoApprove": ["*"]},
        "typo": {"command": "x", "exlude": ["rm"]},
      },
    }"""
    write(locations.config, "mcp.json", text)
    config = loader.load(ws)
    web, cli = config.settings.mcp_servers.values()
    assert (web.type, web.url, web.timeout) == ("http", "http://127.0.0.1:1/a//b", 30)
    assert (cli.args, cli.exclude) == (["8080"], ["rm"])
    assert [(p.line, p.severity) for p in config.problems] == [(6, "warning"), (7, "error")]
