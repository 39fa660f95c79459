"""Text in, text out: languages, sentences, and what a model cannot be trusted to carry."""
