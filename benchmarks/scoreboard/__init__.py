"""How often the intervals of `auto` hold the truth, on many kinds of record. `run.py` is the command."""
