"""The learner that fits the parameters of a written equation by its likelihood."""
