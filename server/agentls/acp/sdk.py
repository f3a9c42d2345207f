"""The official package, imported in a quarter of the time.

As shipped, it builds the validators of some 300 models at import and parses its own source for
their doc strings. We use a dozen of them, so its base model is told to wait before they are made.
"""

import importlib
import importlib.util
import sys

if "acp" not in sys.modules and (_spec := importlib.util.find_spec("acp")) and _spec.loader:
    _package = sys.modules["acp"] = importlib.util.module_from_spec(_spec)
    importlib.import_module("acp._schema_base").BaseModel.model_config.update(
        defer_build=True, use_attribute_docstrings=False
    )
    _spec.loader.exec_module(_package)

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection as Rpc

__all__ = ["PROTOCOL_VERSION", "RequestError", "Rpc", "schema"]
