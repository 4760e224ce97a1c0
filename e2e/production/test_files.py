"""The largest file, on each kind of database."""

import hashlib
import random

import pytest

from rig.knowhow import Refused


def test_a_file_of_100_mb_goes_in_and_out_without_being_held_in_memory(serve, database):
    server = serve(database)
    id = server.begin()
    server.say(id, "hi")
    before, path = server.peak_mib, f"/conversations/{id}/attachments"
    content = random.randbytes(1 << 20) * 100
    file = server.api(f"POST {path}?name=big.bin", content)
    assert file["digest"] == hashlib.sha256(content).hexdigest()
    # It is sent in pieces, so its size isn't known ahead.
    with pytest.raises(Refused, match=r"over\.bin is over the limit of 100 MB"):
        server.api(f"POST {path}?name=over.bin", iter([content, b"x"]))
    server.api(f"POST /conversations/{id}/turns", {"message": "Look", "files": [file]})
    assert hashlib.sha256(server.request(f"GET /api{path}/{file['digest']}")[1]).hexdigest() == file["digest"]
    assert server.peak_mib - before < 60
