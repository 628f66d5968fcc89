"""Totals as a person sees them who keeps a ledger between runs."""

import pytest


@pytest.fixture
def totals(home, agentwake, tmp_path):
    """`totals("sessions", "input_tokens")` refreshes the same ledger, and expects no warning."""

    def totals(*names):
        result = agentwake("usage", "--json", "--home", home, "--store", tmp_path / "ledger.db")
        assert result.err == ""
        return tuple(result.json["totals"][name] for name in names)

    return totals
