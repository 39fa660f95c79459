"""How Wordgate runs under Gunicorn. The master process imports no torch."""
