"""A PostgreSQL of the tests' own, on a free port. It won't run as root, so root runs it as nobody."""

import contextlib
import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

from .basics import free_port
from .certificate import make_certificate

USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
AS_USER = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"] * (
    os.geteuid() == 0
)
PASSWORD = "p@ss word"


def programs() -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    assert initdb, "PostgreSQL is missing: e2e/run installs it"
    return Path(initdb).resolve().parent


def own_folder() -> Path:
    """pytest's folders are closed to other users. With thousands of files, memory is far quicker."""
    has_room = os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 2 << 30
    folder = Path(tempfile.mkdtemp(prefix="knowhow-postgres-", dir="/dev/shm" if has_room else None))
    os.chown(folder, USER.pw_uid, USER.pw_gid)
    return folder


class Postgres:
    """`enter` is a command that runs another where `data` can be seen."""

    def __init__(self, data: Path | None = None, enter: Sequence[str] = ()) -> None:
        self.folder, self.port, self.enter = own_folder(), free_port(), enter
        self.data = data or self.folder / "data"
        (self.folder / "password").write_text(PASSWORD)
        # English rules sort names in another order than their bytes do.
        locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US", "--encoding=UTF8"]
        login = ["--username=knowhow", "--pwfile=password", "--auth=scram-sha-256"]
        self.run("initdb", "--no-sync", "--wal-segsize=1", *locale, *login, self.data)
        self.certificate = make_certificate(self.folder, "server", prefix=AS_USER)
        self.start()

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [*self.enter, *AS_USER, "env", "-C", self.folder, programs() / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self) -> None:
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": self.folder,
            "max_connections": 500,
            "ssl": "on",
            "ssl_cert_file": self.certificate,
            "ssl_key_file": self.certificate.with_suffix(".key"),
            # With this, a crash loses the last commits unless each client turns it on.
            "synchronous_commit": "off",
            "wal_writer_delay": "10s",
        }
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self.run("pg_ctl", "start", "--pgdata", self.data, "--log=log", "--options", options)

    def stop(self, mode: str = "immediate") -> None:
        """`immediate` is a crash."""
        self.run("pg_ctl", "stop", "--pgdata", self.data, "--mode", mode)

    def restart(self) -> None:
        """Whether it is running or not."""
        with contextlib.suppress(AssertionError):
            self.stop()
        self.start()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder)

    @property
    def server_url(self) -> str:
        return f"postgres://knowhow:p%40ss%20word@127.0.0.1:{self.port}/postgres"

    def new_url(self) -> str:
        return f"{self.server_url}?schema=s{uuid.uuid4().hex}"

    def psql(self, url: str) -> list[str | Path]:
        """A command that runs SQL from its input, in the URL's schema."""
        options = f"?options=-csearch_path%3D{url.rpartition('schema=')[2]}"
        return [programs() / "psql", "-XAtq", "--set=ON_ERROR_STOP=1", self.server_url + options]

    def sql(self, url: str, sql: str) -> str:
        return subprocess.run(
            self.psql(url), input=sql, text=True, check=True, capture_output=True
        ).stdout.strip()
