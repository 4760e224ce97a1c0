"""Servers with the real sandbox, whose model does as each message says."""

import tempfile
from pathlib import Path

import pytest

from rig.knowhow import Server
from rig.mock import Mock
from rig.worker import Worker, sandbox_variables


@pytest.fixture
def model():
    with Mock(Worker) as model:
        yield model


@pytest.fixture
def serve(tmp_path, model):
    """Each server has a home and a data folder of its own, and `copies` is where its workspaces are."""
    servers = []

    def start(*arguments, config="", home=None, prefix=(), **env):
        home = home or Path(tempfile.mkdtemp(dir=tmp_path))
        (home / "knowhow.toml").write_text(config)
        flags = ["--model=mock", "--model-url", model.url, "--data=data", "--config=knowhow.toml"]
        servers.append(server := Server(home, *flags, *arguments, prefix=prefix, **sandbox_variables() | env))
        server.copies = home / "data/workspaces"
        return server

    yield start
    for server in servers:
        server.kill()
        assert "panicked" not in server.log, server.log


@pytest.fixture
def server(serve):
    return serve()
