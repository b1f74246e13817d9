"""Questions that only a model can answer, and how far the data support each answer."""
