"""The papers' bounds, and experiments that check their claims."""
