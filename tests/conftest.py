import asyncio
import logging
from contextlib import ExitStack, aclosing
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest
from hypothesis import settings

from pokeladder.battle.showdown.simulator import Simulator
from pokeladder.bots.models.presets import PRESETS
from pokeladder.bots.remote.address_guard import LOOPBACK, Guard
from pokeladder.bots.remote.endpoint import Endpoint, new_signing_secret
from tests.support.cast import Server
from tests.support.games import play
from tests.support.providers import Provider

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--chaos-games", type=int, default=60, help="the least for the chaos run")


@pytest.fixture(scope="session")
async def simulator():
    async with aclosing(await Simulator.start()) as simulator:
        yield simulator


@pytest.fixture
async def session():
    async with Guard(LOOPBACK).session() as session:
        yield session
    await asyncio.sleep(0)


@pytest.fixture
def serve():
    """Starts real HTTP servers on loopback: serve(decide=..., hello=...)."""
    with ExitStack() as stack:
        yield lambda **behaviour: stack.enter_context(Server(**behaviour))


@pytest.fixture
def provider(monkeypatch):
    """Starts model providers on loopback. With `hosted_as`, that preset's address is this one."""
    with ExitStack() as stack:

        def start(*behaviour, hosted_as=None):
            server = stack.enter_context(Provider(*behaviour))
            if hosted_as:
                moved = replace(PRESETS[hosted_as], base_url=f"{server.url}v1")
                monkeypatch.setitem(PRESETS, hosted_as, moved)
            return server

        yield start


@pytest.fixture
def connect(session):
    return lambda server: Endpoint(session, server.url, new_signing_secret())


@pytest.fixture(autouse=True)
def tracker_follows_every_line(request, caplog):
    yield
    lost = [r for r in caplog.get_records("call") if r.name == "pokeladder.battle.view.tracker"]
    if "tracker_may_fail" not in request.fixturenames:
        assert not [r.getMessage() for r in lost if r.levelno >= logging.ERROR]


@pytest.fixture
def tracker_may_fail():
    pass


@pytest.fixture
def ladder(db):
    """The default ladder, less the games between its bots."""
    from pokeladder.ladder.scheduling.placement import open_default_ladder

    with patch("pokeladder.ladder.scheduling.placement.REFERENCE_MATCHES", 0):
        return open_default_ladder()


@pytest.fixture(scope="session")
async def real_games(simulator):
    """By winning side, on one deal."""
    return {
        "p1": await play(simulator, "max-damage", "random"),
        "p2": await play(simulator, "random", "max-damage"),
    }


@pytest.fixture
def record(real_games):
    from tests.support.records import record_matches

    return partial(record_matches, real_games)


@pytest.fixture
def owner(db, django_user_model):
    return django_user_model.objects.create_user("misty")


@pytest.fixture
def outsider(db, django_user_model):
    return django_user_model.objects.create_user("gary")
