"""Descriptions of how a record was made, which compete on the evidence of the filter's likelihood."""
