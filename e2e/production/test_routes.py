"""A model behind TLS, a proxy, or both. `model.test` resolves nowhere, so only a proxy reaches it."""

import base64
import selectors
import socket
import socketserver
import ssl
import threading

import pytest

from rig.certificate import make_certificate
from rig.knowhow import Refused, Server

CREDENTIALS = "Basic " + base64.b64encode(b"me:p@ss").decode()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"), "model", "IP:127.0.0.1,DNS:model.test")


def secure(server, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    accept = server.get_request

    def get_request():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = get_request


class Proxy(socketserver.ThreadingTCPServer):
    """Whatever it is asked for, it leads to the one model."""

    daemon_threads = True

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), Relay)
        self.model, self.heads = model, []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        client, head = self.request, b""
        while not head.endswith(b"\r\n\r\n"):
            head += client.recv(1) or b"\r\n\r\n"
        self.server.heads.append(head.decode())
        with socket.create_connection(self.server.model.server_address) as model:
            if head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                model.sendall(head)
            ends = selectors.DefaultSelector()
            ends.register(client, selectors.EVENT_READ, model)
            ends.register(model, selectors.EVENT_READ, client)
            if isinstance(client, ssl.SSLSocket) and client.pending():
                model.sendall(client.recv(1 << 16))
            while True:
                for end, _ in ends.select():
                    if not (data := end.fileobj.recv(1 << 16)):
                        return
                    end.data.sendall(data)


@pytest.fixture
def start(tmp_path, model):
    proxy, servers = Proxy(model), []

    def start(url, **env):
        flags = ["--database=sqlite::memory:", "--model=mock", "--model-url", url]
        servers.append(Server(tmp_path, *flags, KNOWHOW_MODEL_KEY="model-key", **env))
        return servers[-1]

    yield start, model, proxy
    for server in servers:
        server.kill()
        assert "model-key" not in server.log
    proxy.shutdown()
    proxy.server_close()


def assert_answers(server):
    """With pauses, so that the socket under all layers goes on the beat."""
    conversation = server.begin()
    assert server.say(conversation, "drip one two three four") == "one two three four "
    assert server.say(conversation, "hello") == "re: hello"


def test_a_certificate_must_be_trusted(start, certificate):
    start, model, _ = start
    secure(model, certificate)
    url = model.url.replace("http:", "https:")
    assert_answers(start(url, SSL_CERT_FILE=str(certificate), RUST_LOG="trace"))

    wary, asked = start(url), len(model.bodies)
    with pytest.raises(Refused, match="certificate"):
        wary.say(wary.begin(), "hello")
    assert len(model.bodies) == asked


@pytest.mark.parametrize("proxy_scheme", ["http", "https"])
@pytest.mark.parametrize(
    ("scheme", "request_line"),
    [("http", "POST http://model.test/v1/chat/completions "), ("https", "CONNECT model.test:443 ")],
)
def test_the_systems_proxy_leads_to_the_model(start, certificate, proxy_scheme, scheme, request_line):
    start, model, proxy = start
    for server, its_scheme in [(model, scheme), (proxy, proxy_scheme)]:
        if its_scheme == "https":
            secure(server, certificate)
    address = f"{proxy_scheme}://me:p%40ss@127.0.0.1:{proxy.server_address[1]}"
    env = {f"{scheme}_proxy": address, "SSL_CERT_FILE": str(certificate)}
    assert_answers(start(f"{scheme}://model.test/v1", **env))
    assert proxy.heads[0].startswith(request_line)
    assert CREDENTIALS in proxy.heads[0]
    assert ("model-key" in proxy.heads[0]) == (scheme == "http")


def test_a_model_on_this_machine_needs_no_proxy(start):
    start, model, proxy = start
    assert_answers(start(model.url, all_proxy=f"http://127.0.0.1:{proxy.server_address[1]}"))
    assert proxy.heads == []
