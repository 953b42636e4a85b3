import pytest
from outside_data import MissingData


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except MissingData as missing:
        pytest.skip(str(missing))
