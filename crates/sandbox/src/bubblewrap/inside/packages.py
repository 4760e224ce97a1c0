"""Runs in the sandbox: `install NAME...` makes the shared environment, and `link STAMP` a private one."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

SHARED = Path("/opt/python")
OWN = Path("/home/user/.venv")
SITE = f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
SERVER = "127.0.0.1:3128"
# Debian and Ubuntu ship Python without pip. This release runs from its wheel on every Python that we support.
PIP = "pip-25.3-py3-none-any.whl"


def get(path: str) -> bytes:
    # Importing this takes longer than all the rest of `link`.
    from http.client import HTTPConnection

    connection = HTTPConnection(SERVER)
    connection.request("GET", path)
    response = connection.getresponse()
    if response.status != 200:
        raise OSError(response.read().decode().strip())
    return response.read()


def install(packages: list[str]) -> None:
    def run(*command: str | Path) -> None:
        if code := subprocess.call(command):
            sys.exit(code)

    python = SHARED / "bin/python"
    print("Downloading pip and uv")
    wheel = Path("/tmp", PIP)
    wheel.write_bytes(get(f"/_pypi/pip/{PIP}"))
    venv.create(SHARED, symlinks=True, clear=True)
    run(python, wheel / "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:", wheel, "uv")
    if packages:
        print("Installing", ", ".join(packages))
        run(SHARED / "bin/uv", "pip", "install", "--python", python, "--link-mode=copy", "--", *packages)
    # Commands can't write here, so without this step every import would compile its module again.
    print("Compiling the packages")
    subprocess.call([python, "-m", "compileall", "-qq", "-j4", "-x", "/tests/", SHARED / SITE])


def link(stamp: str) -> None:
    if not (SHARED / "ready").exists():
        try:
            get("/_prepare")
        except OSError as error:
            print(f"Warning: {error}", file=sys.stderr)

    OWN.mkdir(exist_ok=True)
    fcntl.flock(os.open(OWN, os.O_RDONLY), fcntl.LOCK_EX)
    ready = OWN / f"ready-{stamp}"
    if ready.exists():
        return
    for stale in [*OWN.glob("ready-*"), *OWN.glob("bin/python*")]:
        stale.unlink()
    for marker in list((OWN / SITE).glob("*.dist-info/SHARED")):
        shutil.rmtree(marker.parent)
    venv.create(OWN, symlinks=True)
    if (SHARED / "ready").exists():
        (OWN / SITE / "shared.pth").write_text(f"{SHARED / SITE}\n")
        list_shared_packages()
        ready.touch()


def list_shared_packages() -> None:
    """Gives each shared package a record without files. uv ignores .pth files and would install it again."""

    def name(record: Path) -> str:
        return re.sub(r"[_.]+", "_", record.name.split("-")[0].lower())

    installed = {name(record) for record in (OWN / SITE).glob("*.dist-info")}
    for shared in (SHARED / SITE).glob("*.dist-info"):
        if name(shared) in installed:
            continue
        record = OWN / SITE / shared.name
        record.mkdir()
        for file in ("METADATA", "WHEEL", "entry_points.txt"):
            if (shared / file).exists():
                (record / file).symlink_to(shared / file)
        (record / "SHARED").touch()
        (record / "RECORD").write_text(
            "".join(f"{shared.name}/{file},,\n" for file in [*os.listdir(record), "RECORD"])
        )


if __name__ == "__main__":
    # An environment finds the standard library from this path, so it must not be our link.
    vars(sys)["_base_executable"] = os.path.realpath(sys.executable)
    try:
        if sys.argv[1] == "install":
            install(sys.argv[2:])
        else:
            link(sys.argv[2])
    except OSError as error:
        sys.exit(str(error))
