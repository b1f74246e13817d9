"""Learners: a feature map and a rule for the weights, over one least-squares core."""
