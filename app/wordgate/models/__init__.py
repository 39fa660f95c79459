"""Fetches models and converts them into the cache, in a short-lived process of its own."""
