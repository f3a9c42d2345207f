"""The child process that serves one GGUF file on loopback, in OpenAI's dialect."""

import os
from pathlib import Path
from typing import Any

from agentls.models.local.child import Report, run_child

PROMPT_CACHE_MIB = 512
UNLOAD_AFTER_SECONDS = 600


class Serving:
    """Holds the server, which stops when nothing refers to it."""

    def __call__(self, job: dict[str, Any], report: Report) -> str:
        # Threads that spin for each other make a busy machine take seconds for each token.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        import xllamacpp  # type: ignore[import-untyped]

        with open(job["path"], "rb") as file:
            if file.read(4) != b"GGUF":
                raise ValueError("it is not a GGUF file")
        params = xllamacpp.CommonParams()
        params.model.path = job["path"]
        params.n_ctx, params.n_parallel = job["context"], 1
        params.hostnames, params.port = ["127.0.0.1"], 0
        params.api_keys = [job["key"]]
        params.ui = params.endpoint_slots = False
        params.cache_ram_mib = PROMPT_CACHE_MIB
        params.sleep_idle_seconds = UNLOAD_AFTER_SECONDS
        params.verbosity = 2  # Warnings and errors.
        params.use_jinja = True
        if job["embedded"]:  # SmolLM2's own template has no tools.
            params.chat_template = Path(__file__).with_name("tools.jinja").read_text("utf-8")
        self.server = xllamacpp.Server(params)
        return str(self.server.listening_address)


if __name__ == "__main__":
    run_child(Serving())
