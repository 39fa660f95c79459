"""Example models, and the script that builds a repository of them."""
