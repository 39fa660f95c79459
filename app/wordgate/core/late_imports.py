"""Import what few servers need when it is first used, and keep the event loop running meanwhile."""

import importlib

import gevent

# Not sys.modules, which also has those that a thread is halfway through.
_imported: set[str] = set()


def import_in_thread(module: str) -> None:
    """Blocks only the calling greenlet, and only the first time. An import statement for the module is then free."""
    if module not in _imported:
        gevent.get_hub().threadpool.apply(importlib.import_module, (module,))
        _imported.add(module)
