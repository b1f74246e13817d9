"""The study: config, cache keys, artifacts, and one thin module per stage."""
