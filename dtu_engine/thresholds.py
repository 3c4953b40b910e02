"""The thresholds that several parts of the engine must agree on."""

CALL_LEVEL = 0.05
"""The q-value at which a gene counts as called, unless the user chooses another."""

SCORED_LEVELS = (0.01, CALL_LEVEL, 0.1)
"""The q-values at which results are scored against a truth."""

LONG_READ, LONG_SHARE = 500, 0.05
"""A sample comes from a long-read platform if more than this share of its reads have more than so many bases."""
