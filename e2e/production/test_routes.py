"""A model behind TLS, HTTP/2 or a proxy. `model.test` resolves nowhere, so only a proxy reaches it."""

import base64
import json
import selectors
import socket
import socketserver
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded

from rig.certificate import make_certificate
from rig.knowhow import Refused, Server

CREDENTIALS = "Basic " + base64.b64encode(b"me:p@ss").decode()
SOCKS5 = b"\x05"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"), "model", "IP:127.0.0.1,DNS:model.test")


def secure(server, certificate, protocol="http/1.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    context.set_alpn_protocols([protocol])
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
        client, head = self.request, self.request.recv(1)
        if head == SOCKS5:
            head = b"SOCKS " + socks_host(client)
        else:
            while not head.endswith(b"\r\n\r\n"):
                head += client.recv(1) or b"\r\n\r\n"
        self.server.heads.append(head.decode())
        with socket.create_connection(self.server.model.server_address) as model:
            if head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            elif head.startswith(b"POST"):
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


def socks_host(client):
    """Agrees to a connection with no login, as RFC 1928 has it, and gives the name that was asked for."""
    client.recv(client.recv(1)[0])
    client.sendall(SOCKS5 + b"\x00")
    name = client.recv(client.recv(5)[4] + 2)[:-2]
    client.sendall(SOCKS5 + b"\x00\x00\x01" + bytes(6))
    return name


class Http2Model(socketserver.ThreadingTCPServer):
    """It allows 100 streams on a connection, and answers only once `calls` requests are open."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, certificate, calls):
        super().__init__(("127.0.0.1", 0), Http2Connection)
        self.calls, self.waiting, self.keys, self.lock = calls, [], set(), threading.Lock()
        self.url = f"https://127.0.0.1:{self.server_address[1]}/v1"
        secure(self, certificate, "h2")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class Http2Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.h2 = H2Connection(H2Configuration(client_side=False))
        self.h2.initiate_connection()
        assert self.h2.local_settings.max_concurrent_streams == 100
        while data := self.request.recv(1 << 16):
            with self.server.lock:
                for event in self.h2.receive_data(data):
                    self.take(event)
                self.request.sendall(self.h2.data_to_send())

    def take(self, event):
        match event:
            case RequestReceived():
                self.server.keys.add(dict(event.headers)[b"authorization"])
            case DataReceived():
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            case StreamEnded():
                self.server.waiting.append((self, event.stream_id))
                if len(self.server.waiting) == self.server.calls:
                    for connection, stream in self.server.waiting:
                        connection.answer(stream)

    def answer(self, stream):
        word = json.dumps({"choices": [{"delta": {"content": "Hi"}}]})
        self.h2.send_headers(stream, [(":status", "200"), ("content-type", "text/event-stream")])
        self.h2.send_data(stream, f"data: {word}\n\ndata: [DONE]\n\n".encode(), end_stream=True)
        self.request.sendall(self.h2.data_to_send())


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


def test_a_socks_proxy_leads_to_the_model(start):
    start, _, proxy = start
    assert_answers(start("http://model.test/v1", all_proxy=f"socks5h://127.0.0.1:{proxy.server_address[1]}"))
    assert proxy.heads[0] == "SOCKS model.test"


def test_plain_http_needs_no_root_certificates(start, tmp_path):
    start, _, proxy = start
    env = {
        "http_proxy": f"http://127.0.0.1:{proxy.server_address[1]}",
        "SSL_CERT_FILE": str(tmp_path / "none"),
    }
    assert_answers(start("http://model.test/v1", **env))


def test_http2_carries_more_replies_at_once_than_one_connection_allows(start, certificate):
    start, calls = start[0], 120
    with Http2Model(certificate, calls) as model:
        server = start(model.url, SSL_CERT_FILE=str(certificate), RUST_LOG="trace")
        conversations = [server.begin() for _ in range(calls)]
        with ThreadPoolExecutor(calls) as pool:
            assert list(pool.map(lambda each: server.say(each, "hello"), conversations)) == ["Hi"] * calls
        model.shutdown()
    assert model.keys == {b"Bearer model-key"}
    assert len({connection for connection, _ in model.waiting}) == 2
