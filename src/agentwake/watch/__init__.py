"""Keeping up with agents as they work."""
