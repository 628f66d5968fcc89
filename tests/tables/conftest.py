import pytest


@pytest.fixture
def sql(agentwake, home):
    """A query's rows on the `home` fixture, as tuples."""

    def query(text, *flags):
        homes = () if "--home" in flags else ("--home", home)
        return [
            tuple(row.values()) for row in agentwake("sql", text, "--json", *homes, *flags).json
        ]

    return query
