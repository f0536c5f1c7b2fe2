import secrets

import psycopg
import pytest

from tests.support.processes import postgres_server
from tests.support.releases import home


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture
def new_database(postgres, tmp_path):
    def create(kind, name="new"):
        if kind == "sqlite":
            return home(tmp_path / name)
        database = f"d{secrets.token_hex(4)}"
        with psycopg.connect(postgres, autocommit=True) as server:
            server.execute(f"CREATE DATABASE {database}")
        return home(tmp_path / name, DATABASE_URL=f"{postgres.rpartition('/')[0]}/{database}")

    return create
