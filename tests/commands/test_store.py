"""`wordgate store`, on a store that a server has open."""

import shutil
import stat
from contextlib import closing

import gevent
import pytest

from tests.store.test_glossaries import put
from tests.store.test_memories import add
from tests.store.test_privacy import holding, names
from tests.support.helpers import App, eventually
from wordgate.cli import main
from wordgate.store.location import FILE_NAME


@pytest.fixture
def run(monkeypatch, capsys):
    def run(settings, *words):
        for name, value in settings.items():
            monkeypatch.setenv(f"WORDGATE_{name.upper()}", str(value))
        monkeypatch.setattr("sys.argv", ["wordgate", "store", *map(str, words)])
        try:
            status = main()
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        return bool(status), f"{printed.out}{printed.err}{status or ''}"

    return run


def test_what_no_key_reaches_is_reported_and_can_be_handed_over_or_deleted(new_store, run, caplog):
    store = new_store()
    keyless, locked = App(**store), App(owner_keys=(("sales", "key"),), **store)
    with closing(keyless.runtime), closing(locked.runtime):
        add(keyless, "m", {"a": "b"})
        put(keyless, "g", {"a": "b"})
        add(holding(locked, "key"), "m", {"a": "c"})
        locked.runtime.store.start()
        eventually(lambda: gevent.sleep(0.01) or "No key reaches what is stored for anonymous." in caplog.text)
        rows = [line.split() for line in run(store | {"owner_keys": "sales:key"}, "owners")[1].splitlines()]
        assert (rows[1][:5], rows[2]) == (["anonymous", "1", "1", "0", "none:"], ["sales", "1", "0", "0", "1"])
        for words, reason in [
            (["move", "anonymous", "sales"], "Both have memories named 'm'"),
            (["move", "anonymous", "a:b"], "must be another name"),
            (["delete", "legal"], "Nothing is stored for 'legal'"),
        ]:
            has_failed, said = run(store, *words)
            assert (has_failed, reason in said, names(keyless), names(locked)) == (True, True, ["m", "g"], ["m"])
        assert (run(store, "delete", "sales")[0], names(locked)) == (False, [])
        assert (run(store, "move", "anonymous", "sales")[0], names(keyless), names(locked)) == (False, [], ["m", "g"])


def test_a_backup_has_the_newest_writes_and_restores(run, tmp_path):
    store, copy = {"data_dir": tmp_path / "data"}, tmp_path / "it's a copy"
    assert "Nothing is stored" in run(store, "backup", copy)[1]
    with closing((app := App(**store)).runtime):
        add(app, "m", {"a": "b"})
        assert run(store, "backup", copy)[0] is False
        assert "exists" in run(store, "backup", copy)[1]
        assert "No such file" in run(store, "backup", tmp_path / "absent/copy")[1]
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    shutil.copy(copy, tmp_path / FILE_NAME)
    with closing((restored := App(data_dir=tmp_path)).runtime):
        assert restored.client.get("/memories/m").json["entries"] == 1
        assert add(restored, "m", {"c": "d"})["entries"] == 2
