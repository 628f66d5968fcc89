"""Compressed copies of sources, which stand in for them once they are gone."""
