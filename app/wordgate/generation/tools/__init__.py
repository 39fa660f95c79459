"""Tool calls: how a model writes them, and how it is shown them and held to them."""
