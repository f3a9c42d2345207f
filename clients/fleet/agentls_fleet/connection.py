"""Reaches a Temporal server."""

import hmac
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from temporalio.api.common.v1 import Payload
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import PayloadCodec
from temporalio.envconfig import ClientConfig, ClientConnectConfig

from agentls_protocol.errors import AgentlsError

PACK_FROM_BYTES = 64 * 1024
_PACKED = b"binary/zlib"


@dataclass
class _Codec(PayloadCodec):
    """Packs the state of a large job, since a payload may have 2 MB. With a key, it signs too."""

    key: bytes | None

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._encode(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._decode(payload) for payload in payloads]

    def _encode(self, payload: Payload) -> Payload:
        if not self.key and payload.ByteSize() < PACK_FROM_BYTES:
            return payload
        data = zlib.compress(payload.SerializeToString())
        return Payload(metadata={"encoding": _PACKED, "signature": self._sign(data)}, data=data)

    def _decode(self, payload: Payload) -> Payload:
        signature = payload.metadata.get("signature", b"")
        if self.key and not hmac.compare_digest(signature, self._sign(payload.data)):
            raise AgentlsError("denied", "Somebody else sent this to the local Temporal server.")
        if payload.metadata.get("encoding") != _PACKED:
            return payload
        return Payload.FromString(zlib.decompress(payload.data))

    def _sign(self, data: bytes) -> bytes:
        return hmac.digest(self.key, data, "sha256") if self.key else b""


def settings(address: str | None, namespace: str | None) -> ClientConnectConfig | None:
    """Temporal's own variables and profile file, under the flags. None if they name no server."""
    flags = {"TEMPORAL_ADDRESS": address, "TEMPORAL_NAMESPACE": namespace}
    try:
        found = ClientConfig.load_client_connect_config(
            override_env_vars={**os.environ, **{k: v for k, v in flags.items() if v}}
        )
    except (RuntimeError, ValueError, OSError) as error:
        raise AgentlsError("bad_config", f"Temporal's settings are wrong: {error}") from None
    return found if found.get("target_host") else None


async def connect(config: ClientConnectConfig, key: bytes | None = None) -> Client:
    converter = replace(pydantic_data_converter, payload_codec=_Codec(key))
    try:
        return await Client.connect(**config, data_converter=converter)
    except (RuntimeError, ValueError) as error:
        message = f"Cannot connect to Temporal at {config['target_host']}: {error}"
        raise AgentlsError("disconnected", message) from None
