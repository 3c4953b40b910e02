"""From a sample sheet and a formula to the model that is fitted and the contrasts that are tested."""
