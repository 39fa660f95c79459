"""Files and scripts for running Wordgate."""
