"""The questions about hypotheses that leave parameters unknown."""
