"""Learn an SDE from a time series, and know how far its long-run statistics can be trusted."""

__version__ = "0.1.0"
