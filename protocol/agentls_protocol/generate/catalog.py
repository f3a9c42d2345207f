"""The wire types with their descriptions, as all outputs see them.

Attribute doc strings are read from the source here, so that they cost the daemon nothing.
"""

import ast
import inspect
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from agentls_protocol.editor import NativeOptions
from agentls_protocol.events import EVENTS
from agentls_protocol.methods import METHODS
from agentls_protocol.wire import ErrorInfo, Params, Wire

COMMAND = "python -m agentls_protocol.generate"
SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", Any: "unknown"}
UNIONS = (Union, UnionType)


@dataclass(frozen=True)
class Member:
    name: str
    type: str
    """In TypeScript's notation."""
    required: bool
    nullable: bool
    description: str
    info: FieldInfo


class Catalog:
    def __init__(self) -> None:
        roots = [part for method in METHODS.values() for part in (method.params, method.result)]
        found: set[type[Wire]] = set()
        for root in (*roots, *EVENTS.values(), NativeOptions, ErrorInfo):
            _collect(root, found)
        self.models = sorted(found, key=lambda model: model.__name__)
        self.aliases = dict(sorted(_aliases(self.models), key=lambda alias: alias[0]))

    def members(self, model: type[Wire]) -> list[Member]:
        descriptions = _attribute_docs(model)
        from_client = issubclass(model, Params) or model is NativeOptions
        members = []
        for name, info in model.model_fields.items():
            # The daemon fills in defaults and leaves out nulls; a client may leave out either.
            filled_in = name == "type" if from_client else info.default is not None
            members.append(
                Member(
                    name=info.alias or name,
                    type=self.spell(info.annotation),
                    required=info.is_required() or filled_in,
                    nullable=from_client and NoneType in get_args(info.annotation),
                    description=descriptions.get(name, ""),
                    info=info,
                )
            )
        return members

    def spell(self, annotation: Any, *, expand: bool = False) -> str:
        """An annotation in TypeScript's notation, without its `None`."""
        origin, parts = get_origin(annotation), get_args(annotation)
        for name, alias in self.aliases.items():
            if alias == annotation and not expand:
                return name
        if origin is Annotated:
            return self.spell(parts[0], expand=expand)
        if origin is Literal:
            return " | ".join(map(json.dumps, parts))
        if origin in UNIONS:
            return " | ".join(dict.fromkeys(self.spell(p) for p in parts if p is not NoneType))
        if origin is list:
            item = self.spell(parts[0])
            return f"({item})[]" if " | " in item else f"{item}[]"
        if origin is dict:
            return f"Record<string, {self.spell(parts[1])}>"
        return SCALARS.get(annotation) or str(annotation.__name__)


def describe(model: type[Wire]) -> str:
    """A type's own doc string, on one line."""
    return " ".join((model.__doc__ or "").split())


def _collect(annotation: Any, found: set[type[Wire]]) -> None:
    if inspect.isclass(annotation) and issubclass(annotation, Wire) and annotation not in found:
        found.add(annotation)
        for info in annotation.model_fields.values():
            _collect(info.annotation, found)
    for part in get_args(annotation):
        _collect(part, found)


def _aliases(models: list[type[Wire]]) -> Iterator[tuple[str, Any]]:
    """The named choices and unions in the models' modules."""
    for module in {model.__module__ for model in models}:
        for name, value in vars(sys.modules[module]).items():
            inner = get_args(value)[0] if get_origin(value) is Annotated else value
            if get_origin(inner) in (Literal, *UNIONS):
                yield name, value


def _attribute_docs(model: type[Wire]) -> dict[str, str]:
    docs = {}
    for base in reversed([base for base in model.__mro__ if issubclass(base, Wire)]):
        definition = ast.parse(inspect.getsource(base)).body[0]
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docs[name] = " ".join(text.split())
    return docs
