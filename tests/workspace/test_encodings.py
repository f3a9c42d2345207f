"""A file that is not UTF-8 is text like any other, and only the asked bytes change."""

import base64
import codecs

import pytest

from tests.support.file_calls import Driver, create, edit, tree, view
from tests.support.steps import write

WESTERN = "# Grüße aus Köln, café crème"
JAPANESE = "# 日本語のコメントを表示します"
SAVED = {
    "latin": (WESTERN, "latin-1", b""),
    "windows": ("# Don’t touch the “café” – 5 €", "cp1252", b""),
    "sjis": (JAPANESE, "shift_jis", b""),
    "russian": ("# Привет, это комментарий", "cp1251", b""),
    "little": (WESTERN, "utf-16-le", codecs.BOM_UTF16_LE),
    "big": (JAPANESE, "utf-16-be", codecs.BOM_UTF16_BE),
}


def saved(name, x=1, y=1):
    comment, codec, bom = SAVED[name]
    return bom + f"x = {x}\r\n{comment}\r\n\r\ny = {y}\r\n".encode(codec)


def contents(ws):
    return {name: (ws / name).read_bytes() for name in SAVED}


@pytest.mark.parametrize("draft", [False, True])
async def test_view_edit_review_and_undo_change_only_the_asked_bytes(editor, model, ws, draft):
    write(ws, {name: saved(name) for name in SAVED})
    agent = await Driver.create(editor, model, draft=draft)
    told = await agent.turn([view(name) for name in SAVED])
    assert sorted(told) == sorted(f"1\tx = 1\n2\t{c}\n3\t\n4\ty = 1" for c, *_ in SAVED.values())
    await agent.turn([edit(name, "x = 1", "x = 2") for name in SAVED])
    for ended, (comment, *_) in zip(agent.ended, SAVED.values(), strict=True):
        assert f"-x = 1\n+x = 2\n {comment}\n" in ended["diff"]
    if draft:
        await agent.ask("draft/merge")
    assert contents(ws) == {name: saved(name, x=2) for name in SAVED}
    write(ws, {name: saved(name, x=2, y=3) for name in SAVED})
    await agent.undo()
    assert contents(ws) == {name: saved(name, y=3) for name in SAVED}


async def test_search_finds_and_shows_their_words(agent, ws):
    write(ws, {name: saved(name) for name in SAVED})
    lines = {name: f"{name}:2:{comment}" for name, (comment, *_) in sorted(SAVED.items())}
    assert await agent.call("search_dir", pattern="^#") == "\n".join(lines.values())
    found = await agent.call("search_dir", pattern="Köln|表示")
    assert found == "\n".join(lines[name] for name in ("big", "latin", "little", "sjis"))


async def test_attachments_and_guides_are_read_as_text(editor, model, ws):
    write(ws, {name: saved(name) for name in SAVED} | {"AGENTS.md": saved("windows")})
    data = base64.b64encode(saved("sjis")).decode()
    blocks = [{"type": "file", "uri": (ws / name).as_uri()} for name in SAVED]
    model.play(["Read."])
    await editor.prompt(
        await editor.create(policy="read_only"),
        [*blocks, {"type": "document", "mediaType": "text/plain", "data": data}],
    )
    [request] = model.requests
    assert SAVED["windows"][0] in request.system
    assert all(comment in request.prompts[0] for comment, *_ in SAVED.values())
    assert request.prompts[0].count(JAPANESE) == 3


async def test_new_text_takes_the_files_encoding_or_is_refused(agent, ws):
    twice = JAPANESE.encode("cp932") + b"\xfb\xfc"  # Python would spell this character otherwise.
    write(ws, {"latin": saved("latin"), "sjis": twice + b" x\n", "torn": b"\xff\xfea\x00\x00"})
    before = tree(ws)
    told = await agent.turn([edit("latin", "x = 1", "x = '日'"), create("torn", "a")])
    assert "cannot hold '日'" in told[0] and "cannot be edited exactly" in told[1]
    assert tree(ws) == before
    await agent.turn([edit("latin", "Köln", "Münster"), edit("sjis", "x", "y")])
    assert (ws / "latin").read_bytes() == saved("latin").replace(b"K\xf6ln", b"M\xfcnster")
    assert (ws / "sjis").read_bytes() == twice + b" y\n"


async def test_an_editor_that_misread_the_file_is_not_made_to_save_it(agent, editor, ws):
    write(ws, {"latin": saved("latin")})
    await editor.open("latin", saved("latin").decode(errors="replace"))
    assert WESTERN in await agent.call("view_file", path="latin")
    await agent.turn(edit("latin", "x = 1", "x = 2"))
    assert (ws / "latin").read_bytes() == saved("latin", x=2)


async def test_a_few_letters_or_a_stray_byte_do_not_mislead_the_guess(agent, ws):
    short = {"café naïve": "latin-1", "© 2020 José": "latin-1", "Zażółć gęślą jaźń": "cp1250"}
    write(ws, {str(n): text.encode(codec) for n, (text, codec) in enumerate(short.items())})
    assert await agent.turn(*(view(str(n)) for n in range(3))) == [f"1\t{text}" for text in short]
    write(ws, {"stray": f"{WESTERN}\nx\n".encode() + b"caf\xe9\n"})
    shown, _, refused = await agent.turn(
        view("stray"), edit("stray", "x", "日本 é"), edit("stray", "\ncaf", "\nCaf")
    )
    assert shown == f"1\t{WESTERN}\n2\tx\n3\tcaf\ufffd" and "cannot hold" in refused
    assert (ws / "stray").read_bytes() == f"{WESTERN}\n日本 é\n".encode() + b"caf\xe9\n"
