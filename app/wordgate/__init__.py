"""Wordgate, a self-hosted language server. These modules are internal; docs/ describes the public surface."""
