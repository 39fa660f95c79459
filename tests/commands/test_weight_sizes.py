"""What `wordgate models` counts for rounded weights."""

from types import SimpleNamespace

import pytest

from wordgate.commands import models


@pytest.mark.parametrize(("precision", "size"), [("int4", "400 MB"), ("int5", "500 MB"), ("fp32", "3,200 MB")])
def test_the_list_sizes_a_generator_that_translates(precision, size):
    request = SimpleNamespace(precision=precision)
    listed = SimpleNamespace(name="m", request=request, parameters=800_000_000, licence=None, is_on_disk=True)
    assert size in models._cells(listed, None)
