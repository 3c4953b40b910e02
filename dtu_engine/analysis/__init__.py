"""From a dataset and settings to a result: plan, filter, test, adjust and check."""
