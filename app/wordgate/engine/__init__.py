"""Runs models: kernels, search and scheduling. Knows nothing of HTTP."""
