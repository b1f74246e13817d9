"""One module for each rule. Its `run(job)` reads the inputs, calls the library and writes one artifact."""
