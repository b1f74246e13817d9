"""The papers' bounds, and experiments that check their claims."""

# The class of each block under `experiments`, which lives in the module of the block's name.
# Named, not imported, so that an experiment's cache key covers its own code and no other's.
EXPERIMENTS: dict[str, str] = {}
