"""The q-values at which results are read unless the user chooses another."""

CALL_LEVEL = 0.05
"""The q-value at which a gene counts as called."""

SCORED_LEVELS = (0.01, CALL_LEVEL, 0.1)
"""The q-values at which results are scored against a truth."""
