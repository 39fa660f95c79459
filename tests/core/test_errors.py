import pytest

from wordgate.api.http.errors import status_of
from wordgate.core.errors import BadInputError, ModelError, UnavailableError
from wordgate.hosting.failures import to_error, to_failure


@pytest.mark.parametrize(("base", "status"), [(BadInputError, 400), (UnavailableError, 503), (ModelError, 500)])
def test_a_subclass_has_the_status_of_its_base_in_any_process(base, status):
    error = type("ParticularError", (base,), {})("Why.")
    assert status_of(error) == status_of(to_error(to_failure(error))) == status
