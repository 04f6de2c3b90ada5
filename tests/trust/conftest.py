import pytest

from tests.trust.site import Site


@pytest.fixture
def site(tmp_path):
    started = Site(tmp_path).start()
    yield started
    started.stop()
