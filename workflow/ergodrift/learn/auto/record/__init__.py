"""The data as the estimator reads them, and what is no part of their dynamics."""
