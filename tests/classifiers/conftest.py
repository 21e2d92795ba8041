import pytest

from tests.classifiers.spy import Spy


@pytest.fixture
def spy():
    Spy.fits.clear()
    Spy.queries.clear()
    return Spy()
