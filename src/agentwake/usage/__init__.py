"""What was used and what it cost, grouped in any way."""
