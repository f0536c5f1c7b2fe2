from functools import partial

import pytest

from tests.support.competitions import Cup


@pytest.fixture
def new_cup(db, monkeypatch, real_games):
    return partial(Cup, monkeypatch, real_games["p1"])
