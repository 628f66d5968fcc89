"""OTLP's requests and replies, in its two encodings."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from agentwake.traces.span import Attributes, Span, Value
from agentwake.version import __version__

Signal = Literal["traces", "logs"]
Fields = dict[str, Any]

_SCOPE = {"name": "agent_session_otel", "version": __version__}
_SCHEMA_URL = "https://opentelemetry.io/schemas/1.41.0"
_INTERNAL, _CLIENT = 1, 3
_ERROR = 2
_SEVERITIES = {"INFO": 9, "WARN": 13, "ERROR": 17, "FATAL": 21}


class LogRecord(Struct):
    event_name: str
    time: int
    observed: int
    severity: str
    body: str
    attributes: Attributes
    resource: Attributes


Item = TypeVar("Item", Span, LogRecord)


class JsonEncoding:
    """Protobuf's JSON mapping, but for ids, which are hexadecimal."""

    content_type = "application/json"

    def spans(self, spans: Sequence[Span]) -> bytes:
        return self._request("Spans", "spans", spans, self._span)

    def logs(self, records: Sequence[LogRecord]) -> bytes:
        return self._request("Logs", "logRecords", records, self._record)

    def partial_success(self, reply: bytes) -> tuple[int, str]:
        """How many were rejected, and the backend's remark."""
        try:
            part = msgspec.json.decode(reply)["partialSuccess"]
            rejected = part.get("rejectedSpans") or part.get("rejectedLogRecords")
            return int(rejected or 0), str(part.get("errorMessage") or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            return 0, ""

    def _request(self, signal: str, field: str, items: Sequence[Item], encode: Any) -> bytes:
        groups = [
            {
                "resource": {"attributes": self._attributes(resource)},
                f"scope{signal}": [
                    {"scope": _SCOPE, field: list(map(encode, group)), "schemaUrl": _SCHEMA_URL}
                ],
            }
            for resource, group in _by_resource(items)
        ]
        return msgspec.json.encode({f"resource{signal}": groups})

    def _span(self, span: Span) -> Fields:
        return {
            "traceId": span.trace_id,
            "spanId": span.id,
            **({"parentSpanId": span.parent_id} if span.parent_id else {}),
            "name": span.name,
            "kind": _kind(span),
            "startTimeUnixNano": f"{span.start}000",
            "endTimeUnixNano": f"{span.end}000",
            "attributes": self._attributes(span.attributes),
            "status": {"code": _ERROR, "message": span.error} if span.error else {"code": 0},
        }

    def _record(self, record: LogRecord) -> Fields:
        return {
            "eventName": record.event_name,
            "timeUnixNano": f"{record.time}000",
            "observedTimeUnixNano": f"{record.observed}000",
            "severityNumber": _SEVERITIES[record.severity],
            "severityText": record.severity,
            "body": self._value(record.body),
            "attributes": self._attributes(record.attributes),
        }

    def _attributes(self, attributes: Attributes) -> list[Fields]:
        return [{"key": key, "value": self._value(value)} for key, value in attributes.items()]

    def _value(self, value: Value) -> Fields:
        if isinstance(value, str):
            return {"stringValue": value}
        if isinstance(value, bool):
            return {"boolValue": value}
        if isinstance(value, int):
            return {"intValue": str(value)}
        if isinstance(value, float):
            return {"doubleValue": value}
        return {"arrayValue": {"values": list(map(self._value, value))}}


class ProtobufEncoding:
    content_type = "application/x-protobuf"

    def spans(self, spans: Sequence[Span]) -> bytes:
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

        request = trace_service_pb2.ExportTraceServiceRequest()
        for resource, group in _by_resource(spans):
            resource_spans = request.resource_spans.add()
            self._add_attributes(resource_spans.resource, resource)
            scoped = resource_spans.scope_spans.add(scope=_SCOPE, schema_url=_SCHEMA_URL)
            for span in group:
                message = scoped.spans.add(
                    trace_id=bytes.fromhex(span.trace_id),
                    span_id=bytes.fromhex(span.id),
                    parent_span_id=bytes.fromhex(span.parent_id or ""),
                    name=span.name,
                    kind=_kind(span),
                    start_time_unix_nano=span.start * 1000,
                    end_time_unix_nano=span.end * 1000,
                    status={"code": _ERROR, "message": span.error} if span.error else {},
                )
                self._add_attributes(message, span.attributes)
        return request.SerializeToString()

    def logs(self, records: Sequence[LogRecord]) -> bytes:
        from opentelemetry.proto.collector.logs.v1 import logs_service_pb2

        request = logs_service_pb2.ExportLogsServiceRequest()
        for resource, group in _by_resource(records):
            resource_logs = request.resource_logs.add()
            self._add_attributes(resource_logs.resource, resource)
            scoped = resource_logs.scope_logs.add(scope=_SCOPE, schema_url=_SCHEMA_URL)
            for record in group:
                message = scoped.log_records.add(
                    event_name=record.event_name,
                    time_unix_nano=record.time * 1000,
                    observed_time_unix_nano=record.observed * 1000,
                    severity_number=_SEVERITIES[record.severity],
                    severity_text=record.severity,
                    body={"string_value": record.body},
                )
                self._add_attributes(message, record.attributes)
        return request.SerializeToString()

    def partial_success(self, reply: bytes) -> tuple[int, str]:
        """How many were rejected, and the backend's remark. A reply to logs has the same fields."""
        from google.protobuf.message import DecodeError
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

        try:
            part = trace_service_pb2.ExportTraceServiceResponse.FromString(reply).partial_success
        except DecodeError:
            return 0, ""
        return part.rejected_spans, part.error_message

    def _add_attributes(self, message: Any, attributes: Attributes) -> None:
        add = message.attributes.add
        for key, value in attributes.items():
            holder = add(key=key).value
            if isinstance(value, str):
                holder.string_value = value
            elif isinstance(value, bool):
                holder.bool_value = value
            elif isinstance(value, int):
                holder.int_value = value
            elif isinstance(value, float):
                holder.double_value = value
            else:
                for item in value:
                    holder.array_value.values.add(string_value=item)


Encoding = JsonEncoding | ProtobufEncoding


def _by_resource(items: Sequence[Item]) -> Iterator[tuple[Attributes, Iterator[Item]]]:
    return groupby(items, attrgetter("resource"))


def _kind(span: Span) -> int:
    return _CLIENT if span.attributes.get("gen_ai.operation.name") == "chat" else _INTERNAL
