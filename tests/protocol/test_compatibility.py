"""A client written against a released schema must keep working.

To freeze a release: `gzip -9n < protocol/schema.json > tests/protocol/released/VERSION.json.gz`.
"""

import copy
import gzip
import json
from pathlib import Path

import pytest

CURRENT = json.loads((Path(__file__).parents[2] / "protocol/schema.json").read_text())
RELEASED = sorted(Path(__file__).with_name("released").glob("*.json.gz"))
LOOSER = {
    **dict.fromkeys(("maximum", "maxLength", "maxItems"), lambda old, new: new >= old),
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength"), lambda old, new: new <= old),
    "pattern": lambda old, new: new == old,
}


class Comparison:
    def __init__(self, old, new):
        self.old, self.new = old, new

    def breaks(self):
        for kind, code in self.old["errors"].items():
            if self.new["errors"].get(kind) != code:
                yield f"error {kind} lost its code"
        for table in ("methods", "events"):
            yield from (f"{name} is gone" for name in self.old[table].keys() - self.new[table])
        for name in self.old["events"].keys() & self.new["events"]:
            yield from self.compare(self.old["events"][name], self.new["events"][name], name, False)
        for name in self.old["methods"].keys() & self.new["methods"]:
            old, new = self.old["methods"][name], self.new["methods"][name]
            asks = old["sender"] == "client"
            for part, sent in (("params", asks), ("result", not asks)):
                yield from self.compare(
                    old.get(part, {}), new.get(part, {}), f"{name} {part}", sent
                )

    def compare(self, old, new, where, sent):
        """What is `sent` by the client must stay valid, and what it reads must stay there."""
        olds, news = choices(self.old, old), choices(self.new, new)
        for kind, before in olds.items():
            if kind not in news:
                yield f"{where} is no longer {kind}"
            else:
                yield from self.compare_one(before, news[kind], where, sent)

    def compare_one(self, old, new, where, sent):
        if lost := set(old.get("enum", ())) - set(new.get("enum", old.get("enum", ()))):
            yield f"{where} lost {sorted(lost)}"
        before, after = set(old.get("required", ())), set(new.get("required", ()))
        for name in after - before if sent else before - after:
            yield f"{where}.{name} is now {'required' if sent else 'optional'}"
        for name, member in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.compare(member, new["properties"][name], f"{where}.{name}", sent)
            else:
                yield f"{where}.{name} is gone"
        for inner in ("items", "additionalProperties"):
            if isinstance(old.get(inner), dict) and isinstance(new.get(inner), dict):
                yield from self.compare(old[inner], new[inner], f"{where}[]", sent)
        for bound, looser in LOOSER.items():
            if sent and bound in new and not (bound in old and looser(old[bound], new[bound])):
                yield f"{where} has a tighter {bound}"


def choices(document, schema):
    """A union's members by type, and objects by their tag. A type's own name is free to change."""
    if "$ref" in schema:
        return choices(document, document["$defs"][schema["$ref"].rpartition("/")[2]])
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return {kind: each for part in union for kind, each in choices(document, part).items()}
    tag = schema.get("properties", {}).get("type", {}).get("const")
    return {tag or schema.get("type", "anything"): schema}


def test_no_release_is_broken():
    assert RELEASED
    for path in RELEASED:
        released = json.loads(gzip.decompress(path.read_bytes()))
        assert list(Comparison(released, CURRENT).breaks()) == [], path.name


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda s: s["methods"].pop("agent/undo"), "agent/undo is gone"),
        (lambda s: s["errors"].update(limit=1), "error limit lost its code"),
        (lambda s: s["$defs"]["Usage"]["properties"].pop("cost"), "usage.cost is gone"),
        (lambda s: s["$defs"]["Created"]["required"].clear(), "agentId is now optional"),
        (lambda s: s["$defs"]["CreateParams"]["required"].append("name"), "name is now required"),
        (lambda s: s["$defs"]["Hunk"]["properties"]["id"].update(type="string"), "longer integer"),
        (lambda s: s["$defs"]["TextBlock"]["properties"]["text"].update(maxLength=9), "tighter"),
        (
            lambda s: s["$defs"]["RespondParams"]["properties"]["decision"]["enum"].pop(),
            "lost ['deny']",
        ),
    ],
)
def test_each_kind_of_break_is_noticed(change, found):
    change(changed := copy.deepcopy(CURRENT))
    assert any(found in text for text in Comparison(CURRENT, changed).breaks())
