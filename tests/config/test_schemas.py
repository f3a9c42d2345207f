import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from agentls.config.profile import Profile
from agentls.config.schema import generate
from agentls.config.settings import Settings

ROOT = Path(__file__).parents[2]


def validator(name):
    return jsonschema.Draft7Validator(json.loads((ROOT / "protocol" / name).read_text()))


def test_the_committed_schemas_are_the_generated_ones():
    for name, text in generate().items():
        jsonschema.Draft7Validator.check_schema(json.loads(text))
        committed = (ROOT / "protocol" / name).read_text()
        assert committed == text, "run: python -m agentls.config.schema protocol"


@pytest.mark.parametrize("text", ["polcy: read_only", "policy: all", "rules: [{allow: [1]}]"])
def test_the_schema_flags_a_mistake(text):
    assert not validator("profile.schema.json").is_valid(yaml.safe_load(text))


def test_the_manual_names_every_key():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [
        k for k in (*Profile.model_fields, *Settings.model_fields) if f"`{k}`" not in manual
    ] == []
