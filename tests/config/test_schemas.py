import json
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[2]


def validator(name):
    return jsonschema.Draft7Validator(json.loads((ROOT / "protocol" / name).read_text()))


@pytest.mark.parametrize("text", ["polcy: read_only", "policy: all", "rules: [{allow: [1]}]"])
def test_the_schema_flags_a_mistake(text):
    assert not validator("profile.schema.json").is_valid(yaml.safe_load(text))
