import json
from pathlib import Path

import jsonschema

from agentls.config.profile import Profile
from agentls.config.schema import generate
from agentls.config.settings import Settings

ROOT = Path(__file__).parents[3]


def test_the_committed_schemas_are_the_generated_ones():
    for name, text in generate().items():
        jsonschema.Draft7Validator.check_schema(json.loads(text))
        committed = (ROOT / "protocol" / name).read_text()
        assert committed == text, "run: python -m agentls.config.schema protocol"


def test_the_manual_names_every_key():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [
        k for k in (*Profile.model_fields, *Settings.model_fields) if f"`{k}`" not in manual
    ] == []
