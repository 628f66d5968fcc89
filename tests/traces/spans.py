"""Reading exported spans back, in the JSON document's terms whatever their format."""

import json
from base64 import b64encode

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

USAGE = "gen_ai.usage."


def named(spans, start):
    return [span for span in spans if span["name"].startswith(start)]


def roots(spans):
    return [span for span in spans if span["parent_span_id"] is None]


def ids(spans):
    return sorted(span["span_id"] for span in spans)


def total(spans, attribute):
    return sum(span["attributes"].get(attribute, 0) for span in spans)


def messages(span, direction):
    return json.loads(span["attributes"].get(f"gen_ai.{direction}.messages", "[]"))


def prompts(spans):
    told = [message for span in spans for message in messages(span, "input")]
    return ["".join(p["content"] for p in m["parts"]) for m in told if m["role"] == "user"]


def token_totals(spans):
    """In the terms of `usage`, whose input leaves out the cache."""
    read = total(spans, USAGE + "cache_read.input_tokens")
    written = total(spans, USAGE + "cache_creation.input_tokens")
    return {
        "input_tokens": total(spans, USAGE + "input_tokens") - read - written,
        "output_tokens": total(spans, USAGE + "output_tokens"),
        "cache_read_tokens": read,
        "cache_write_tokens": written,
    }


def assert_tokens(spans, totals):
    found = token_totals(spans)
    assert found == {name: totals[name] or 0 for name in found}


def from_otlp_json(data, request):
    """Protobuf's own parser checks every name and type, once ids are in its spelling."""
    document = json.loads(data)
    for resource in document.get("resourceSpans", ()):
        for span in resource["scopeSpans"][0]["spans"]:
            for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[key] = b64encode(bytes.fromhex(span[key])).decode()
    return ParseDict(document, request)


def attributes_of(message):
    def plain(value):
        found = getattr(value, value.WhichOneof("value"))
        return list(map(plain, found.values)) if value.HasField("array_value") else found

    return {item.key: plain(item.value) for item in message.attributes}


def spans_of(request):
    return [
        {
            "name": span.name,
            "trace_id": span.trace_id.hex(),
            "span_id": span.span_id.hex(),
            "parent_span_id": span.parent_span_id.hex() or None,
            "start_time_unix_nano": span.start_time_unix_nano,
            "end_time_unix_nano": span.end_time_unix_nano,
            "attributes": attributes_of(span),
            "resource": attributes_of(resource.resource),
            "status": {
                "status_code": ("UNSET", "OK", "ERROR")[span.status.code],
                "description": span.status.message or None,
            },
        }
        for resource in request.resource_spans
        for span in resource.scope_spans[0].spans
    ]


def spans_in_lines(text):
    lines = filter(None, text.split("\n"))
    return [
        s for line in lines for s in spans_of(from_otlp_json(line, ExportTraceServiceRequest()))
    ]
