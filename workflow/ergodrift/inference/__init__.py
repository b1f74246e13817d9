"""The likelihood of a record under an SDE and its observation, and the estimates that follow from it."""
