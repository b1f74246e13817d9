"""Estimates drift and noise from steps, free of the bias of coarse or noisy samples."""
