"""Imports only those of OpenAI's generated types that are used, which saves 6 MiB.

The `__init__` of each of these packages does nothing but import every type in it. Here it runs
without those imports, and each name is fetched from its module when it is first asked for.
"""

import ast
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_PACKAGES = {
    "openai.types",
    *(f"openai.types.{name}" for name in ("chat", "responses", "shared", "shared_params")),
}


def import_types_lazily() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _PACKAGES else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        homes: dict[str, tuple[str, str]] = {}
        rest = []
        for statement in ast.parse(self.get_data(self.path)).body:
            match statement:
                case ast.ImportFrom(module=str(home), names=names, level=1):
                    homes |= {each.asname or each.name: (home, each.name) for each in names}
                case _:
                    rest.append(statement)

        def fetch(name: str) -> object:
            if name not in homes:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            home, original = homes[name]
            value = getattr(importlib.import_module(f"{self.name}.{home}"), original)
            setattr(module, name, value)
            return value

        vars(module)["__getattr__"] = fetch
        exec(compile(ast.Module(rest, []), self.path, "exec"), vars(module))
