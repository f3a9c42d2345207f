"""Positions and incremental changes, against the fake editor's own arithmetic."""

import random
from types import SimpleNamespace

import pytest
from lsprotocol.types import Position, Range

from agentls.lsp.text import Text
from tests.support.editor import UNITS, FakeEditor

PIECES = ["a", "é", "漢", "😀", "\n", "\r\n", "\r", "\f", "\u2028", " "]


def span(*numbers):
    return Range(Position(*numbers[:2]), Position(*numbers[2:]))


@pytest.mark.parametrize("encoding", UNITS)
def test_random_edits_keep_both_copies_equal(encoding):
    rng, editor = random.Random(7), SimpleNamespace(encoding=encoding)
    expected, text = "", Text("", encoding)
    for _ in range(2000):
        start = rng.randint(0, len(expected))
        end = min(len(expected), start + rng.randint(0, 6))
        new = "".join(rng.choices(PIECES, k=rng.randint(0, 5)))
        edit = text.edit(start, end, new)
        first, last = (
            FakeEditor.offset(editor, expected, {"line": at.line, "character": at.character})
            for at in (edit.range.start, edit.range.end)
        )
        in_editor = expected[:first] + edit.new_text + expected[last:]
        expected = expected[:start] + new + expected[end:]
        text.replace(edit.range, edit.new_text)
        assert text.raw == in_editor == expected


@pytest.mark.parametrize(
    ("encoding", "raw", "where", "expected"),
    [
        ("utf-16", "ab\r\ncd", span(0, 99, 0, 99), "abX\r\ncd"),
        ("utf-16", "ab\ncd", span(1, 1, 99, 0), "ab\ncX"),
        ("utf-16", "ab\n", span(7, 0, 9, 0), "ab\nX"),
        ("utf-16", "abc", span(0, 2, 0, 1), "aXc"),
        ("utf-8", "a漢b", span(0, 2, 0, 2), "aX漢b"),
    ],
)
def test_positions_outside_the_text_are_clamped(encoding, raw, where, expected):
    text = Text(raw, encoding)
    text.replace(where, "X")
    assert text.raw == expected


@pytest.mark.parametrize(
    ("quote", "line", "expected"),
    [
        ("+ a\nb", 0, (2, 8)),
        ("b\r\n", 1, (7, 10)),
        ("a", 0, None),
        ("b\n", 0, None),
        ("b", 9, None),
    ],
)
def test_a_quote_is_found_only_where_it_starts_once_on_its_line(quote, line, expected):
    assert Text("a + a\r\nb\r\n", "utf-16").find(quote, line) == expected
