"""A model against its data: simulate it, observe it as the data were observed, and compare."""
