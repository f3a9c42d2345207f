"""Where a patch's changes land, however loosely the model wrote them."""

import pytest

from agentls.models.family import family_of
from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.patch import apply, parse

TWICE = "class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n"


def patched(text, body):
    [section] = parse(f"```\n*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch\n```\n")
    return apply(text, section.chunks)


@pytest.mark.parametrize(
    ("text", "body", "expected"),
    [
        (TWICE, "@@ class B:\n@@ def f():\n-    x\n+    y", TWICE[:-2] + "y\n"),
        (TWICE, "@@ class B:\n class B:\n+  z", TWICE.replace("B:\n", "B:\n  z\n")),
        (TWICE, "@@ class A:\n+  z", TWICE.replace("A:\n", "A:\n  z\n")),
        ("x\ny\nx\n", "@@\n-x\n+z\n*** End of File", "x\ny\nz\n"),
        ("a\n\nb\n", "@@ -1,3 +1,3 @@\n a\n\n-b\n+c\n", "a\n\nc\n"),
        ("\t“a” \nb\n", ' "a"\n-b\n+c', "\t“a” \nc\n"),
        (" x\nx\n", "-x\n+y", " x\ny\n"),
        ("a\nb\n", "@@\n+end\n@@\n-a", "b\nend\n"),
        ("*** End Patch\nb\n", " *** End Patch\n-b", "*** End Patch\n"),
        ("a\x0cb\n", "-a\x0cb", ""),
    ],
)
def test_a_change_lands_where_it_is_meant(text, body, expected):
    assert patched(text, body) == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("@@\n-b\n@@\n-a", "order"),
        ("@@ c\n-a", "`@@` line"),
        ("a", "starts with"),
        ("@@", "no lines"),
    ],
)
def test_what_does_not_fit_is_named(body, cause):
    with pytest.raises(FileError, match=cause):
        patched("a\nb\n", body)


def test_the_family_is_told_from_the_name():
    names = {
        "gpt": "openai:gpt-5.5 azure:gpt-4o openai:o3 openrouter:openai/gpt-5-codex:free",
        "claude": "anthropic:claude-opus-4-8 bedrock:us.anthropic.claude-sonnet-4-v1:0",
        "gemini": "google:gemini-3-pro",
        "other": "ollama:gpt-oss:20b openai:qwen3 local codex:llama",
    }
    for family, some in names.items():
        assert {family_of(name) for name in some.split()} == {family}
