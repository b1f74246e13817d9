"""The study: config, cache keys, and one thin module per stage."""
