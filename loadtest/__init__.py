"""Load tests and benchmarks. Not part of the installed package."""
