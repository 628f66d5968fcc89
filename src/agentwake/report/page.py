"""Putting the page together."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

import jinja2

from agentwake.agents.registry import all_agents
from agentwake.detect import Finding
from agentwake.history import History
from agentwake.model import SECOND, Selection
from agentwake.pricing import Prices
from agentwake.privacy.redaction import Redactor, project_label
from agentwake.report import sections, timeline
from agentwake.report.spend import spend_chart
from agentwake.usage import wording
from agentwake.usage.summary import grouped, priced_tallies
from agentwake.version import __version__

_MAX_NAME_LENGTH = 200


def write_page(
    history: History,
    prices: Prices,
    selection: Selection,
    zone: tzinfo | None,
    findings: Iterable[Finding],
    *,
    include_content: bool,
) -> str:
    priced = priced_tallies(history, prices, selection)
    days = grouped(priced, ["day"], zone)
    tool_totals, tools = sections.tools(history, selection)
    has_several_users = len({tally.session.user for tally, _ in priced}) > 1
    dimensions = "project", "model", "agent", "user" if has_several_users else "subagent"
    return _template(Redactor(include_content=include_content), zone).render(
        include_content=include_content,
        days=days,
        totals=days.totals,
        chart=spend_chart(priced, zone) if priced else None,
        breakdowns={dimension: sections.shares(priced, dimension) for dimension in dimensions},
        tool_totals=tool_totals,
        tools=tools,
        raised=sections.by_rule(f for f in findings if f.level != "informational"),
        costliest=sections.costliest(history, prices, priced, selection, titles=include_content),
    )


def _template(redactor: Redactor, zone: tzinfo | None) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("agentwake.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    titles = {name: agent.title for name, agent in all_agents().items()}
    environment.globals |= {"wording": wording, "drawing": timeline, "version": __version__}
    environment.globals["redacted"] = redactor.name
    environment.filters |= {
        "name": lambda name: redactor.name(name or "unknown")[:_MAX_NAME_LENGTH],
        "project": lambda name: name if redactor.include_content else project_label(name),
        "agent": lambda name: titles.get(name, name),
        "moment": lambda time: f"{datetime.fromtimestamp(time // SECOND, zone):%Y-%m-%d %H:%M}",
        "percent": lambda fraction: f"{fraction * 100:.2f}%",
        "cost": wording.marked_cost,
        "count": wording.count,
        "short": wording.short_count,
        "plural": wording.plural,
        "duration": wording.duration,
    }
    return environment.get_template("page.html")
