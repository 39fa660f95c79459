"""The web page, in Chromium, against real servers. Only faults that cannot be had on demand are staged."""
