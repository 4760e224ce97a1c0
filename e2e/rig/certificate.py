"""Self-signed certificates for the tests' own servers."""

import subprocess
from collections.abc import Sequence
from pathlib import Path


def make_certificate(
    folder: Path, name: str, hosts: str = "IP:127.0.0.1", prefix: Sequence[str] = ()
) -> Path:
    """Its key is beside it, with the suffix `.key`. `prefix` runs the command as the key's owner."""
    request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -keyout {name}.key -out {name}.crt -subj /CN={name}"
    extensions = f"-addext subjectAltName={hosts} -addext basicConstraints=critical,CA:FALSE"
    command = [*prefix, "openssl", *request.split(), *extensions.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.crt"
