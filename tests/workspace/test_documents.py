"""Notebooks, PDFs, large images, long lines and large files, and arguments of the wrong type."""

import base64
import io
import json
import re

from PIL import Image

from tests.support.file_calls import edit, view
from tests.support.media import pdf, picture
from tests.support.steps import write


def notebook(source):
    outputs = [
        {"name": "stdout", "output_type": "stream", "text": ["row\n"] * 5000},
        {"data": {"image/png": "QUJD" * 5000, "text/plain": ["<Figure>"]}, "output_type": "x"},
    ]
    cells = [
        {"cell_type": "markdown", "id": "a", "metadata": {}, "source": ["# Café code"]},
        {"cell_type": "code", "id": "b", "metadata": {}, "outputs": outputs, "source": source},
    ]
    document = {"cells": cells, "metadata": {"kernel": "python3"}, "nbformat": 4}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


async def test_a_notebook_is_read_and_edited_as_cells(agent, ws):
    original = notebook(['row = "a"\n', "print(row)"])
    write(ws, {"n.ipynb": original, "torn.ipynb": original[:20]})
    shown, torn, _, missed = await agent.turn(
        view("n.ipynb"),
        view("torn.ipynb"),
        edit("n.ipynb", '"a"\nprint', '"b"\n\nprint'),
        edit("n.ipynb", "<Figure>", "x"),
    )
    assert '--- cell 2: code ---\nrow = "a"\nprint(row)\n--- output ---\nrow' in shown
    assert len(shown) < 2500 and "<Figure> [image/png]" in shown and torn.startswith("1\t{")
    assert (ws / "n.ipynb").read_text() == notebook(['row = "b"\n', "\n", "print(row)"])
    assert "not in the file" in missed

    added = "*** Update File: n.ipynb\n print(row)\n+--- cell new: code ---\n+done()"
    await agent.turn(
        ("edit_file", {"path": "n.ipynb", "old": "code", "new": "notes", "all": True}),
        ("apply_patch", {"input": f"*** Begin Patch\n{added}\n*** End Patch"}),
        edit("n.ipynb", "--- cell 1: markdown ---\n# Café notes\n", ""),
        edit("n.ipynb", "python3", "julia"),
    )
    after = json.loads((ws / "n.ipynb").read_text())
    kept, new = after["cells"]
    assert (kept["id"], len(kept["outputs"]), after["metadata"]) == ("b", 2, {"kernel": "julia"})
    assert (new["source"], new["outputs"], len(new["id"])) == (["done()"], [], 8)


def images(request):
    found = re.findall(r"base64,([^\"]+)", request.text)
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in found]


async def test_pdfs_are_read_and_large_images_scaled(agent, model, ws):
    wide = picture("PNG", (4000, 1000), compress_level=0)
    write(ws, {"a.pdf": pdf("First page", "", "Third page"), "wide.png": wide})
    write(ws, {"bad.pdf": b"%PDF-1.4 no", "bad.png": picture("PNG")[:40]})
    whole, last, scaled, *bad = await agent.turn(
        view("a.pdf"),
        ("view_file", {"path": "a.pdf", "offset": -1}),
        view("wide.png"),
        [view("bad.pdf"), view("bad.png")],
    )
    assert "page 1 of 3 ---\nFirst page" in whole and last == "--- page 3 of 3 ---\nThird page"
    assert "4000x1000 to 2000x500" in scaled and all("cannot be read" in told for told in bad)
    assert [image.width for image in images(model.requests[-1])] == [1600, 2000]


async def test_the_far_end_of_a_long_line_or_a_large_file_is_reached(agent, editor, ws):
    line = "é" * 8000 + '"key": 42'
    write(ws, {"min.json": f"short\n{line}\n", "wide.txt": line.encode("utf-16"), "open": ""})
    write(ws, {"big.log": "".join(f"entry {n:020}\r\n" for n in range(1, 400_001))})
    await editor.open("open")
    await editor.type("open", line)
    found = (await agent.call("search_dir", pattern='"key"')).split("\n")
    assert len(found) == 3
    assert all(one.endswith(f'[from column 7901] {"é" * 100}"key": 42') for one in found)
    way = re.findall(r"(\w+)=(\d+)", await agent.call("view_file", path="min.json"))
    rest = await agent.call("view_file", path="min.json", **dict(way))
    assert rest == f"2\t{line[2000:]}"
    page = await agent.call("view_file", path="big.log", offset=300_000, limit=5)
    assert page.startswith(f"300000\tentry {300_000:020}\n") and "offset=300005" in page
    assert (
        await agent.call("view_file", path="big.log", offset=-1) == f"400000\tentry {400_000:020}"
    )


async def test_brackets_in_a_glob_may_be_part_of_a_name(agent, ws):
    names = ["app/[id]/page.tsx", "app/[[...all-of]]/page.tsx", "v1.txt"]
    write(ws, dict.fromkeys(names, "hit\n"))
    globs = {names[0]: 0, "app/[id]/*.tsx": 0, "app/[id]": 0, names[1]: 1, "v[0-9].txt": 2}
    for glob, index in globs.items():
        assert await agent.turn(
            ("find_file", {"pattern": glob}), ("search_dir", {"pattern": "hit", "glob": glob})
        ) == [names[index], f"{names[index]}:1:hit"]


async def test_arguments_with_one_plain_meaning_are_taken(agent, ws):
    write(ws, {"f": "1 b c d\n"})
    calls = [
        {"old": 1, "new": "a", "all": None, "edits": None},
        {"edits": json.dumps([{"old": "b", "new": "[1]", "all": "False"}])},
        {"edits": {"old": "c", "new": "true"}},
        {"edits": [json.dumps({"old": "d", "new": "D"})]},
        {"edits": '[{"old": "a"'},
        {"old": "a", "new": ["x"]},
    ]
    await agent.turn(*(("edit_file", {"path": "f", **call}) for call in calls))
    assert [event["status"] for event in agent.ended] == ["ok"] * 4 + ["error"] * 2
    assert (ws / "f").read_text() == "a [1] true D\n"
