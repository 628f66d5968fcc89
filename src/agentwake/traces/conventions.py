"""What each kind of span says, in the GenAI conventions' words and in our own (`asot.*`)."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from agentwake.agents.registry import all_agents
from agentwake.model import (
    AnyEvent,
    Message,
    Response,
    Session,
    SessionFacts,
    Thread,
    ToolCall,
    ToolResult,
    ToolStep,
    Usage,
)
from agentwake.pricing import Prices
from agentwake.privacy.redaction import Redactor, project_label
from agentwake.traces import cutting
from agentwake.traces.outline import Exchange
from agentwake.traces.span import (
    COST,
    COST_SOURCE,
    INPUT_MESSAGES,
    OUTPUT_MESSAGES,
    SOURCE_GONE,
    TOKEN_ATTRIBUTES,
)
from agentwake.version import SCHEMA_VERSION

#: Attributes, of which those that are `None` are left out of the span.
Draft = dict[str, Any]

# For agents that work with many providers, by a word in the model's name.
_PROVIDERS = {
    "claude": "anthropic",
    "gpt": "openai",
    "gemini": "gcp.gemini",
    "grok": "x_ai",
    "deepseek": "deepseek",
    "mistral": "mistral_ai",
}


class Describer:
    """Describes the events of one session, whose text has been redacted."""

    def __init__(
        self, session: Session, call_ids: dict[str, str], redactor: Redactor, prices: Prices
    ) -> None:
        self._call_ids = call_ids
        self._session, self._redactor, self._prices = session, redactor, prices
        self._agent = all_agents()[session.agent]
        #: An id or a name, fit to send.
        self.name = cache(lambda name: name and redactor.name(name))
        self._tags: dict[str, Draft] = {}

    def thread(self, thread: Thread) -> Draft:
        """What every span of a thread has."""
        return {
            "gen_ai.provider.name": self._provider(self._session.model),
            "gen_ai.agent.name": self._agent.vendor.replace("_", "-"),
            "gen_ai.conversation.id": self.name(self._session.id),
            "user.id": self._session.user,
            "asot.vendor": self._agent.vendor,
            "asot.project": project_label(self._session.project),
            "asot.subagent": self.name(thread.subagent),
        }

    def root(self, paths: Iterable[str], event_count: int) -> Draft:
        session, path = self._session, self._redactor.path
        return {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.version": self.name(session.agent_version),
            "session.source_file": ";".join(sorted(set(map(path, paths)))),
            "asot.schema_version": SCHEMA_VERSION,
            "asot.event_count": event_count,
            # Ids never collide here, so no span is dropped for one.
            "asot.duplicate_events_skipped": 0,
            "asot.cwd": session.project_path and path(session.project_path),
            "asot.branch": self.name(session.branch),
            "asot.forked_from": self.name(session.forked_from),
        }

    def subagent(self, thread: Thread) -> Draft:
        return {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": self.name(thread.subagent) or "sub-agent",
            "gen_ai.agent.id": self.name(thread.id),
        }

    def origin(self, event: AnyEvent, event_type: str) -> Draft:
        origin = event.origin
        if origin is None:
            return {"asot.event_type": event_type, SOURCE_GONE: True}
        if (tags := self._tags.get(spelling := repr(origin.tags))) is None:
            tags = self._tags[spelling] = {
                f"asot.extra.{name}": _scalar(tag)
                for name, tag in self._redactor.tags(origin.tags).items()
            }
        return {
            "asot.event_type": event_type,
            "asot.raw_type": self.name(origin.type),
            "asot.vendor_event_id": self.name(origin.id),
            "asot.vendor_parent_event_id": self.name(origin.parent_id),
            "asot.line_number": origin.line,
            **tags,
        }

    def chat(self, response: Response) -> Draft:
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": self.name(response.model),
            "gen_ai.response.id": self.name(response.response_id),
            "gen_ai.response.finish_reasons": response.finish_reason and [response.finish_reason],
        }

    def usage(self, event: Response | Usage, time: int) -> Draft:
        t = event.tokens
        counts = t.all_input, t.output, t.cache_read, t.cache_write, t.reasoning
        draft: Draft = dict(zip(TOKEN_ATTRIBUTES, counts, strict=True))
        draft["gen_ai.provider.name"] = self._provider(event.model)
        draft["gen_ai.response.model"] = self.name(event.model)
        is_bulk = type(event) is Usage
        if cost := self._prices.cost(event.model, time, t, event.cost, is_bulk):
            draft[COST], draft[COST_SOURCE] = round(cost.usd, 12), cost.source
        return draft

    def tool(self, call: ToolCall | ToolStep | None, result: ToolResult | ToolStep | None) -> Draft:
        draft: Draft = {}
        if call:
            draft["gen_ai.tool.name"] = self.name(call.name)
            draft["gen_ai.tool.call.arguments"] = _content(call.arguments)
            draft["asot.tool.action"] = call.action
            if call.mcp_server or call.action == "mcp":
                draft["mcp.method.name"] = "tools/call"
                draft["asot.mcp.server"] = self.name(call.mcp_server)
        if result:
            draft["gen_ai.tool.call.result"] = _content(result.output)
            if result.outcome in ("failed", "denied"):
                draft["error.type"] = f"tool_{result.outcome}"
        return draft

    def facts(self, facts: SessionFacts) -> Draft:
        return {
            "asot.kind": facts.kind,
            "asot.content": facts.text,
            "asot.cwd": facts.project_path and self._redactor.path(facts.project_path),
            "asot.approval": facts.approval,
        }

    def messages(self, exchange: Exchange) -> Draft:
        """Without content, arguments and results would only repeat the tool spans' placeholders."""
        inputs = [
            {"role": event.role if type(event) is Message else "tool", "parts": self._parts(event)}
            for event in exchange.inputs
            if type(event) is Message or self._redactor.include_content
        ]
        draft = {INPUT_MESSAGES: cutting.messages_json(inputs)} if inputs else {}
        if outputs := exchange.outputs:
            reason = exchange.response and exchange.response.finish_reason
            has_calls = any(type(event) is ToolCall for event in outputs)
            answer = {
                "role": "assistant",
                "parts": [part for event in outputs for part in self._parts(event)],
                "finish_reason": reason or ("tool_call" if has_calls else "stop"),
            }
            draft[OUTPUT_MESSAGES] = cutting.messages_json([answer])
        return draft

    def preview(self, summary: Exchange) -> Draft:
        """OpenInference's plain texts: Phoenix shows nothing else in its lists of traces."""
        return {
            "output.value" if event.role == "assistant" else "input.value": cutting.cut(event.text)
            for event in (*summary.inputs, *summary.outputs)
            if self._redactor.include_content and type(event) is Message
        }

    def _parts(self, event: Message | ToolCall | ToolResult) -> list[Draft]:
        if isinstance(event, Message):
            kind = "reasoning" if event.thinking else "text"
            return [{"type": kind, "content": event.text}] if event.text else []
        call_id = self.name(self._call_ids.get(event.key, event.key))
        if isinstance(event, ToolResult):
            return [{"type": "tool_call_response", "id": call_id, "response": event.output}]
        part = {"type": "tool_call", "id": call_id, "name": self.name(event.name)}
        return [part | {"arguments": event.arguments} if self._redactor.include_content else part]

    def _provider(self, model: str | None) -> str:
        return self._agent.provider or _provider_of(model or "") or self._agent.name


def _provider_of(model: str) -> str | None:
    return next((name for word, name in _PROVIDERS.items() if word in model.lower()), None)


def _content(value: Any) -> str | None:
    return None if value is None else cutting.as_attribute(value)


def _scalar(tag: Any) -> Any:
    """OTLP's integers have 64 bits."""
    return tag if isinstance(tag, int | float) and abs(tag) < 1 << 63 else _content(tag)
