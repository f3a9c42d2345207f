"""OpenTelemetry traces go only where the user points them."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.model_server import HttpError, Text, Tokens, ToolCalls


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


async def test_a_turn_is_traced_without_its_content_once_asked(own_user, ws, model, collector):
    own_user.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.url
    editor = await own_user.editor(ws, standalone=True)
    model.play(["untraced", HttpError(503), ToolCalls.one("view_file", path="MARKER.txt")])
    model.add(Text("MARKER", usage=Tokens(30, 4)))
    agent = await editor.create(profile="ask")
    await editor.prompt(agent, "MARKER one")
    own_user.write_config(
        "config.yaml", f"otel_endpoint: {collector.url}\nretries: {{first_delay: 0}}"
    )
    await editor.prompt(agent, "MARKER two")
    await editor.close()

    assert all(path == "/v1/traces" and b"MARKER" not in body for path, body in collector.posts)
    *inner, turn = [
        span
        for _, body in collector.posts
        for span in ExportTraceServiceRequest.FromString(body)
        .resource_spans[0]
        .scope_spans[0]
        .spans
    ]
    facts = [
        {a.key: a.value.string_value or a.value.int_value for a in s.attributes} for s in inner
    ]
    assert turn.name == "invoke_agent ask"
    assert {span.parent_span_id for span in inner} == {turn.span_id}
    assert [
        (span.name, fact.get("error.type")) for span, fact in zip(inner, facts, strict=True)
    ] == [
        ("chat scripted", "provider_error"),
        ("chat scripted", None),
        ("execute_tool view_file", "error"),
        ("chat scripted", None),
    ]
    assert (facts[3]["gen_ai.provider.name"], facts[3]["gen_ai.usage.input_tokens"]) == (
        "openai",
        30,
    )
    assert facts[3]["gen_ai.conversation.id"] == agent
