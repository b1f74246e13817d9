"""The learner that chooses its own model, and corrects for the way the data were measured."""
