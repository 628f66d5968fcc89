"""Identity, folding and totals, in one SQLite file that holds no conversation text."""
