"""Users' own SQL over the folded views."""

from agentwake.fleet import views
from agentwake.fleet.catalog import Catalog, with_catalog
from agentwake.fleet.engines import Engine, Rows
from agentwake.fleet.schema import EVENTS
from agentwake.fleet.target import Target


def run_query(target: Target, engine: Engine, query: str) -> tuple[Rows, dict[str, str]]:
    """The answer, and the cause for each file that it had to leave out."""

    def answer(catalog: Catalog) -> Rows:
        engine.attach(catalog)
        views.define_sessions(engine)
        for table in EVENTS:
            views.define_events(engine, table)
        return engine.fetch(query)

    return with_catalog(target, EVENTS, answer)
