"""Stopping, logs, spans, metrics and backups, as an operator meets them."""

import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosedOK

from rig.basics import PATIENCE, TOKEN, until
from rig.knowhow import Refused, Socket, run
from rig.mock import Handler, Mock

from . import sample
from .load import Load

MEMORY = "sqlite::memory:"


def test_sigterm_lets_a_turn_finish_and_takes_no_more(serve, database, model):
    server = serve(database)
    client = Socket(server)
    client.ask("send_message", message="wait")
    server.process.terminate()
    until(lambda: server.request("GET /readyz")[0] == 503)
    with pytest.raises(Refused, match="shutting down"):
        server.say(server.begin(), "late")
    model.release.set()
    assert client.reply() == "re: wait"
    with pytest.raises(ConnectionClosedOK, match="1001"):
        client.socket.recv(PATIENCE)
    assert server.process.wait(PATIENCE) == 0
    assert serve(database).texts(client.conversation) == ["wait", "re: wait"]


@pytest.mark.parametrize("seconds, signals", [("1", 1), ("3600", 2)])
def test_the_limit_or_a_second_signal_cancels_a_turn_and_frees_it(serve, database, seconds, signals):
    server = serve(database, KNOWHOW_SHUTDOWN_SECONDS=seconds)
    client = Socket(server)
    client.ask("send_message", message="wait")
    for _ in range(signals):
        server.process.terminate()
        until(lambda: "Stopping" in server.log)
    client.until("cancelled")
    assert server.process.wait(PATIENCE) == 0
    assert serve(database).say(client.conversation, "next") == "re: next"


class Collector(Handler):
    def do_POST(self):
        self.server.posts.append((self.path, self.body()))
        self.begin("application/x-protobuf")


def attributes(thing):
    return {item.key: getattr(item.value, item.value.WhichOneof("value")) for item in thing.attributes}


def test_logs_metrics_and_spans_tell_what_happened_and_no_secret(serve):
    with Mock(Collector) as collector:
        collector.posts = []
        server = serve(MEMORY, "--log-format=json", OTEL_EXPORTER_OTLP_ENDPOINT=collector.origin)
        server.add_skill("hush", "PRIVATE text.", description="PRIVATE description.")
        link = server.api("POST /spaces/home/share-links", {})
        shared = next(value for value in link.values() if "/share/" in str(value))
        secret = shared.split("/share/")[1].split("/")[0]
        assert server.request(f"GET /share/{secret}/.well-known/agent-skills/index.json")[0] == 200
        server.request(f"GET /share/{secret}/nothing")
        client, trace = Socket(server), "0af7651916cd43dd8448eb211c80319c"
        turn = f"POST /conversations/{client.conversation}/turns"
        server.api(turn, {"message": "read hush PRIVATE"}, traceparent=f"00-{trace}-b7ad6b7169203331-01")
        metrics = server.request("GET /metrics")[1].decode()
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0

    for told in [server.log.encode(), metrics.encode(), *(body for _, body in collector.posts)]:
        assert not [word for word in ("PRIVATE", TOKEN, secret) if word.encode() in told]

    lines = [json.loads(line) for line in server.log.splitlines()]
    assert all({"timestamp", "level", "message"} <= line.keys() for line in lines)
    assert ("/api/conversations/{id}/turns", 200) in [
        (line.get("route"), line.get("status")) for line in lines
    ]

    samples = [sample for family in text_string_to_metric_families(metrics) for sample in family.samples]
    tokens = {
        sample.labels["kind"]: sample.value
        for sample in samples
        if sample.name == "knowhow_model_tokens_total"
    }
    assert tokens == {"input": 22, "output": 14}

    assert {path for path, _ in collector.posts} == {"/v1/traces"}
    batches = [
        batch
        for _, body in collector.posts
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    assert attributes(batches[0].resource)["service.name"] == "knowhow"
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    spans = sorted(
        (span for span in spans if span.trace_id.hex() == trace), key=lambda span: span.start_time_unix_nano
    )
    names = [
        "POST /api/conversations/{id}/turns",
        "invoke_agent north",
        "chat mock",
        "execute_tool read_skill",
        "chat mock",
    ]
    assert [span.name for span in spans] == names
    request, agent, chat, tool, _ = spans
    assert [span.parent_span_id for span in (agent, chat, tool)] == [
        request.span_id,
        agent.span_id,
        agent.span_id,
    ]
    assert attributes(agent)["gen_ai.conversation.id"] == client.conversation
    assert attributes(tool)["gen_ai.tool.name"] == "read_skill"
    assert chat.kind == chat.SPAN_KIND_CLIENT
    expected = {
        "operation.name": "chat",
        "provider.name": "openai",
        "request.model": "mock",
        "usage.input_tokens": 11,
    }
    assert {key: attributes(chat)[f"gen_ai.{key}"] for key in expected} == expected


def test_a_backup_under_load_moves_to_the_other_database_while_that_runs(serve, database, postgres, tmp_path):
    source, load, before = serve(database), Load(), Load()
    with before.on([source]):
        before.wait_for_more()
    load.stamps = before.stamps
    with load.on([source]):
        load.wait_for_more()
        assert run(tmp_path, "backup", "copy", "--database", database).returncode == 0
        load.wait_for_more()
    assert load.refusals == [] and (tmp_path / "copy").stat().st_mode & 0o777 == 0o600

    other = postgres.new_url() if database.startswith("sqlite") else f"sqlite:{tmp_path}/other.db"
    target = serve(other)
    target.add_skill("doomed")
    assert target.say(target.begin(), "hi", skill="doomed")
    assert "--replace" in run(tmp_path, "restore", "copy", "--database", other).stderr
    assert run(tmp_path, "restore", "copy", "--replace", "--database", other).returncode == 0
    before.check(target)
    before.check_new_turns(target)
    with pytest.raises(Refused, match="no skill by that name"):
        target.say(target.begin(), "hi", skill="doomed")


@pytest.mark.parametrize("dump", sorted(sample.FOLDER.glob("*.sql")), ids=lambda path: path.stem)
def test_each_stored_version_is_served_whole(serve, database, dump, tmp_path):
    sample.load(dump, tmp_path / "old.db")
    if database.startswith("sqlite"):
        database = f"sqlite:{tmp_path}/old.db"
    else:
        assert run(tmp_path, "restore", "old.db", "--database", database).returncode == 0
    sample.check(serve(database), int(dump.stem))
