"""What is drawn on a terminal."""

import io
import random
import unicodedata

from agentls.cli.terminal.rich_screen import RichScreen
from agentls.cli.terminal.text import inert


def test_inert_text_holds_no_control_character():
    rng = random.Random(1)
    everything = [chr(n) for n in (*range(0x100), *range(0x2028, 0x202F), 0xD800, 0x1F600)]
    for _ in range(300):
        shown = inert("".join(rng.choices(everything, k=30)))
        assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs", "Zl")} <= {"\n", "\t"}
    assert inert("é 漢字 👩‍💻\ta\r\nb") == "é 漢字 👩‍💻\ta\nb"


def test_a_download_shows_as_a_bar(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    screen = RichScreen(stream := io.StringIO())
    screen.set_footer([], "Downloading the local model (3.4 GB, 1.8 GB kept): 50%")
    with screen.live():
        drawn = stream.getvalue()
    assert all(part in drawn for part in ("Downloading the local model", "━" * 12, "50%"))
