"""The errors that cross the wire. A kind and its code never change once released."""

from __future__ import annotations

TYPE_CHECKING = False  # The relay imports this module, and `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

    from agentls_protocol.wire import Reason

CODES: dict[str, int] = {
    "parse_error": -32700,
    "invalid_request": -32600,
    "method_not_found": -32601,
    "invalid_params": -32602,
    "internal": -32603,
    "not_initialized": -32002,
    "request_cancelled": -32800,
    "unknown_agent": 1001,
    "agent_exists": 1002,
    "agent_busy": 1003,
    "unknown_approval": 1004,
    "already_answered": 1005,
    "unknown_workspace": 1006,
    "not_found": 1007,
    "conflict": 1008,
    "too_large": 1009,
    "denied": 1010,
    "timeout": 1011,
    "limit": 1012,
    "no_policy": 1101,
    "unknown_profile": 1102,
    "untrusted": 1103,
    "bad_config": 1104,
    "no_model": 1105,
    "no_price": 1106,
    "provider_auth": 1201,
    "provider_unreachable": 1202,
    "provider_rate_limit": 1203,
    "provider_error": 1204,
    "context_overflow": 1205,
    "invalid_output": 1206,
    "storage": 1301,
    "disconnected": 1302,
    "version_mismatch": 1303,
}


class AgentlsError(Exception):
    """A failure with a `kind` for programs and a `message` for people."""

    def __init__(self, kind: str, message: str, reason: Reason | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.reason = reason

    def to_reply(self) -> dict[str, Any]:
        """The `error` member of a JSON-RPC response."""
        data = {"kind": self.kind, "message": self.message}
        return {"code": CODES[self.kind], "message": self.message, "data": data}
