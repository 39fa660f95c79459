"""Prompts, options, stop strings and incremental decoding. No tensors."""
