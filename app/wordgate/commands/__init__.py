"""What each `wordgate` command does. cli.py imports only the one that is run."""
