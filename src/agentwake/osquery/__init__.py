"""The tables as an osquery extension."""
