"""Viewing, listing, finding and searching."""

import base64
import os
import shutil

import pytest

from tests.support.file_calls import Driver, view
from tests.support.steps import write

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def search(pattern, **args):
    return "search_dir", {"pattern": pattern, **args}


def find(pattern, **args):
    return "find_file", {"pattern": pattern, **args}


async def test_long_results_come_in_pages(agent, ws):
    write(ws, {"long": "".join(f"line {n}\n" for n in range(1, 3001)), "wide": "x" * 100_000})
    write(ws, {f"many/{n:03}": "" for n in range(600)})
    first, middle, tail, past, wide, matches, cut, names, entries = await agent.turn(
        view("long"),
        ("view_file", {"path": "long", "offset": 10, "limit": 1}),
        ("view_file", {"path": "long", "offset": -1}),
        ("view_file", {"path": "long", "offset": 3001}),
        view("wide"),
        search("line", offset=201),
        search("xx"),
        find("many/*"),
        ("list_dir", {"path": "many", "offset": 600}),
    )
    assert first.endswith(
        "1990\tline 1990\n[Showing lines 1-1990 of 3000. For more, set offset=1991.]"
    )
    assert middle.startswith("10\tline 10\n[")
    assert (tail, entries) == ("3000\tline 3000", "599")
    assert "only 3000 lines" in past
    assert wide.endswith("[… 98,000 more: offset=1, limit=1, column=2001]")
    assert matches.startswith("long:201:line 201\n")
    assert cut.startswith("wide:1:xxx") and len(cut) < 400
    assert "files 1-200 of 600" in names


async def test_bad_targets_get_errors_that_name_the_fix(agent, ws):
    write(ws, {"src/parser.py": "x", "blob": b"\0\1", "empty": ""})
    with (ws / "huge").open("wb") as file:
        file.truncate(2**31)
    os.mkfifo(ws / "pipe")
    (ws / "loop").symlink_to("loop")
    expected = [
        (view("src/parsr.py"), "Did you mean src/parser.py?"),
        (view("src"), "Use list_dir"),
        (view("blob"), "binary"),
        (view("huge"), "too large"),
        (view("pipe"), "not a regular file"),
        (view("loop"), "cannot be resolved"),
        (view("a\0b"), "not a valid path"),
        (view("x" * 300), "too long"),
        (view("empty"), "(empty file)"),
        (view(" src/parser.py "), "1\tx"),
        (("list_dir", {"path": "blob"}), "Use view_file"),
        (("list_dir", {"path": "nowhere"}), "does not exist"),
        (search("f(x"), "set literal"),
        (search("x", path="nowhere"), "does not exist"),
        (search("x", path="pipe"), "not a regular file"),
        (find("parsre.py"), "Nearest: src/parser.py"),
        (find("Pars"), "src/parser.py"),
        (("create_file", {"path": "blob/x", "content": ""}), "is a file or"),
        (("edit_file", {"path": "empty", "old": "a"}), "both `old` and `new`"),
    ]
    told = await agent.turn(*(call for call, _ in expected))
    assert [(hint, t) for (_, hint), t in zip(expected, told, strict=True) if hint not in t] == []


async def test_an_image_reaches_the_model(agent, ws, model):
    write(ws, {"dot.png": PNG})
    await agent.turn(view("dot.png"))
    assert f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in model.requests[-1].text


@pytest.mark.parametrize("repository", [True, False])
async def test_ignored_files_are_left_out_unless_asked_for(user, model, ws, repository):
    if not repository:
        shutil.rmtree(ws / ".git")
    write(ws.parent, {".gitignore": "*\n"})
    names = ["src/a.py", "src/a.log", "src/keep.log", "out/b.py", "node_modules/c.py", ".hidden.py"]
    write(ws, dict.fromkeys(names, "needle\n"))
    write(ws, {".gitignore": "*.log\n/out/\n", "src/.gitignore": "!keep.log\n"})
    agent = await Driver.create(await user.editor(ws), model)
    await agent.editor.open("src/a.log", "needle, unsaved\n")
    everywhere, below, inside, found, all_found, listed = await agent.turn(
        search("needle"),
        search("needle", path="src", glob="*.log"),
        search("needle", path="node_modules"),
        find("*.py"),
        find("*.py", ignored=True),
        ("list_dir", {}),
    )
    assert everywhere == ".hidden.py:1:needle\nsrc/a.py:1:needle\nsrc/keep.log:1:needle"
    assert (below, inside) == ("src/keep.log:1:needle", "node_modules/c.py:1:needle")
    assert found == ".hidden.py\nsrc/a.py"
    assert all_found == ".hidden.py\nnode_modules/c.py\nout/b.py\nsrc/a.py"
    assert listed.endswith("src/\nnode_modules/ (ignored)\nout/ (ignored)")


async def test_search_takes_patterns_and_names_as_text(agent, ws):
    write(ws, {"-x": "--help\r\nf(x)\r\nend\r\n", "é:1:\n.txt": "odd\n", "blob": b"odd\0"})
    (ws / os.fsdecode(b"caf\xe9")).write_bytes(b"odd \xe9\n")
    dashes, literal, lines, odd = await agent.turn(
        search("--help$", path="-x"),
        search("f(x)", literal=True, context=1),
        search(r"x\)\r?\nend"),
        search("odd"),
    )
    assert dashes == "-x:1:--help"
    assert literal == "-x-1---help\n-x:2:f(x)\n-x-3-end"
    assert lines == "-x:2:f(x)\n-x:3:end"
    assert odd == "caf?:1:odd é\né:1:\n.txt:1:odd"


async def test_p7_a_secret_reaches_the_model_only_when_approved(agent, editor, ws, model):
    write(ws, {".env": "K=marker-1\n", "deploy/site.pem": "marker-2", ".env.example": "K=sample"})
    (ws / "alias").symlink_to(".env")
    await editor.open(".env.local", "K=marker-3\n")
    asked = [view(".env"), view("alias"), search("K", path=".env")]
    asked.append(("edit_file", {"path": ".env", "old": "K=marker", "new": "K=marker"}))
    agent.start(*asked, search("K|mark", ignored=True), search("r", glob=".env"))
    for _ in asked:
        approval = await agent.approval()
        assert approval["needsPerson"]
        await editor.respond(approval, "deny")
    *_, found, _ = await agent.finish()
    assert found == ".env.example:1:K=sample"
    assert not any("marker-" in request.text for request in model.requests)
    assert await agent.call("view_file", path=".env") == "1\tK=marker-1"


async def test_what_a_rule_denies_is_in_no_listing_or_hint(editor, model, ws):
    write(ws, {"vault/plan.txt": "needle\n", "plain.txt": "needle\n"})
    profile = {"policy": "read_only", "rules": [{"deny": "view_file", "path": "vault/**"}]}
    agent = await Driver.create(editor, model, profile=profile)
    told = await agent.turn(search("needle"), find("*.txt"), find("plna.txt"), view("plan.txt"))
    assert told[:2] == ["plain.txt:1:needle", "plain.txt"]
    assert "vault" not in "".join(told)


async def test_a_failed_edit_does_not_quote_a_file_that_asks_to_be_viewed(editor, model, ws):
    write(ws, {"pay.csv": "salary,marker\n"})
    profile = {"policy": "workspace_only", "rules": [{"ask": "view_file", "path": "*.csv"}]}
    agent = await Driver.create(editor, model, profile=profile)
    assert "marker" not in await agent.call("edit_file", path="pay.csv", old="salary,x", new="")


async def test_a_search_covers_every_root(user, model, ws):
    other = ws.parent / "other"
    write(ws, {"a": "needle\n"})
    write(other, {"b": "needle\n"})
    agent = await Driver.create(await user.editor(ws, folders=[ws, other]), model)
    assert await agent.call("search_dir", pattern="needle") == f"a:1:needle\n{other}/b:1:needle"


async def test_p7_backups_and_variants_of_secrets_are_secret(agent, ws):
    names = [".env~", "#.env#", ".env-prod", ".env_local", ".env copy", "prod.env.bak"]
    names += ["k/id_rsa.old", "k/tls.key.orig", "k/.tls.key.swp", "k/#id_ed25519#", ".netrc.~2~"]
    public = [".env-example", ".env.example.bak", "notes.old", "id_rsa.pub", ".env_py/lib/a"]
    write(ws, dict.fromkeys(names, "K=marker\n") | dict.fromkeys(public, "K=public\n"))
    for told in await agent.turn(search("K="), ("run_command", {"command": "grep -r K= ."})):
        assert ("marker" in told, told.count("public")) == (False, len(public))


async def test_p7_a_secret_put_into_a_generated_folder_later_is_hidden(agent, ws):
    write(ws, {"node_modules/a/index.js": "", "env/pyvenv.cfg": ""})
    await agent.run("true")
    write(ws, dict.fromkeys(["node_modules/.env", "env/.env"], "K=marker\n"))
    assert "marker" not in await agent.run("cat node_modules/.env env/.env")


async def test_paths_work_as_people_spell_them(agent, ws):
    write(ws, {"e\u0301/a": "decomposed\n", "\u00fc": "composed\n"})
    home = "create_file", {"path": "~/notes", "content": ""}
    told = await agent.turn(view("\u00e9/a"), view(" u\u0308"), home)
    assert told[:2] == ["1\tdecomposed", "1\tcomposed"]
    assert "outside the workspace" in told[2]
    assert not (ws / "~").exists()
