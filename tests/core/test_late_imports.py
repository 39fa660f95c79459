import sys
import threading

import gevent

from wordgate.core.late_imports import import_in_thread


def test_the_loop_goes_on_and_nobody_gets_half_a_module(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text("import sys\nsys.gate.wait(5)\nWAS_LET_THROUGH = sys.gate.is_set()")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "gate", threading.Event(), raising=False)

    def use():
        import_in_thread("slow_module")
        return sys.modules["slow_module"].WAS_LET_THROUGH

    first = gevent.spawn(use)
    while "slow_module" not in sys.modules:
        gevent.sleep(0.001)
    second = gevent.spawn(use)
    gevent.sleep(0.01)
    sys.gate.set()
    assert first.get() is second.get() is True
