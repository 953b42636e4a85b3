from functools import wraps

import pytest
from outside_data import MissingData


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except MissingData as missing:
        pytest.skip(str(missing))


@pytest.fixture
def calls(monkeypatch):
    """`calls(owner, name)` returns a list that gains the arguments of each call."""

    def watch(owner, name):
        seen, original = [], getattr(owner, name)

        @wraps(original)
        def watched(*args, **kwargs):
            seen.append(args)
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, watched)
        return seen

    return watch
