import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request):
    return request.param
