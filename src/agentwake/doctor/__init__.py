"""Checks of this installation, and of how much of each agent's history it understands."""
