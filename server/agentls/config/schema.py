"""Writes the JSON Schemas of the two files: `python -m agentls.config.schema protocol`."""

import ast
import inspect
import json
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from agentls.config.profile import Profile
from agentls.config.settings import Settings

DIALECT = "http://json-schema.org/draft-07/schema#"
_DURATION = {"type": "string", "pattern": r"^(\d+(\.\d+)? ?[a-zA-Z]+ *)+$"}


class _Generator(GenerateJsonSchema):
    """Describes the files as people write them, where that differs from the loaded values."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        result = super().model_schema(schema)
        for name, text in _field_docs(schema["cls"]).items():
            if name in result["properties"]:
                result["properties"][name]["description"] = text
        return result

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        many = super().list_schema(schema)
        return {"anyOf": [many, many["items"]]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        words = schema["expected"]
        hyphenated = [word.replace("_", "-") for word in words if word.endswith(("_only", "_all"))]
        return {"enum": [*words, *hyphenated]}


def generate() -> dict[str, str]:
    """The text of each schema, by its file's name."""
    files: dict[str, type[BaseModel]] = {
        "profile.schema.json": Profile,
        "config.schema.json": Settings,
    }
    return {name: json.dumps(_schema(model), indent=2) + "\n" for name, model in files.items()}


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(
        by_alias=False, ref_template="#/definitions/{model}", schema_generator=_Generator
    )
    definitions = schema["definitions"] = schema.pop("$defs")
    # `extends` may supply the policy.
    schema.pop("required", None)
    definitions["Caps"]["properties"]["seconds"]["format"] = "duration"
    if "Trigger" in definitions:
        definitions["Trigger"]["properties"]["diagnostics"]["enum"] += [True, False]
    for section in (schema, *definitions.values()):
        for field in section["properties"].values():
            if field.get("default", True) is None:
                del field["default"]
            if field.pop("format", None) == "duration":
                field["anyOf"] = [{"type": field.pop("type")}, _DURATION]
    return {"$schema": DIALECT, **schema}


def _field_docs(model: type[BaseModel]) -> dict[str, str]:
    """pydantic can do this itself, but would then read the source at every start."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(doc.value))
        for field, doc in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(doc, ast.Expr)
    }


if __name__ == "__main__":
    for file_name, content in generate().items():
        Path(sys.argv[1], file_name).write_text(content, encoding="utf-8")
