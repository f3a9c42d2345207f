"""Every generated file."""

from agentls_protocol.generate import lua, reference, schema, typescript
from agentls_protocol.generate.catalog import Catalog


def outputs() -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    catalog = Catalog()
    return {
        "protocol/schema.json": schema.render(catalog),
        "docs/methods.md": reference.render(catalog),
        "vscode-extension/src/protocol.gen.ts": typescript.render(catalog),
        "clients/neovim/lua/agentls/protocol.lua": lua.render(catalog),
    }
