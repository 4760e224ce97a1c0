import pytest

from rig.knowhow import Server
from rig.postgres import Postgres

from .model import Model


@pytest.fixture(scope="session")
def postgres():
    postgres = Postgres()
    yield postgres
    postgres.close()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """A new one's URL, of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:{tmp_path}/knowhow.db"
    return request.getfixturevalue("postgres").new_url()


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def serve(tmp_path, model):
    servers = []

    def start(database, *arguments, **options):
        flags = ["--database", database, "--model=mock", "--model-url", model.url]
        servers.append(Server(tmp_path, *flags, *arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        assert "panicked" not in server.log, server.log
