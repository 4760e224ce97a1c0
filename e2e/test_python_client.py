"""smooth-operator's Python client, unchanged. It drops any event that doesn't fit its models."""

import asyncio
import base64
import json
import uuid

import pytest
from smooth_operator import ProtocolError, SmoothAgentClient
from smooth_operator.transport import WebSocketTransport

from rig import journey
from rig.basics import TOKEN
from rig.knowhow import Server
from rig.worker import sandbox_variables


async def connect(server):
    client = SmoothAgentClient(f"ws://{server.address}/ws", token=TOKEN, turn_timeout=30)
    await client.connect()
    return client


async def open_session(client):
    return str((await client.create_conversation_session(agent_id=str(uuid.uuid4()))).session_id)


async def stalled_turn(client, session, message):
    turn = client.send_message(session_id=session, message=message)
    async for event in turn:
        if event.type == "stream_token":
            return turn
    pytest.fail("the turn ended")


async def texts(client, session, **page):
    return [m.content.text for m in (await client.get_messages(session_id=session, **page)).messages]


async def test_stream_cancel_and_list(server):
    client = await connect(server)
    assert await client.ping() > 0
    session = await open_session(client)
    assert (await client.get_session(session_id=session)).agent_name == "north"

    turn = client.send_message(session_id=session, message="one two")
    assert "".join([event.token async for event in turn if event.type == "stream_token"]) == "one two "
    assert (await turn).data.data.response["responseParts"] == ["one two "]

    turn = await stalled_turn(client, session, "now stall")
    turn.cancel()
    assert (await turn).type == "cancelled"

    assert await texts(client, session) == ["now ", "now stall", "one two ", "one two"]
    first = await client.get_messages(session_id=session, limit=3)
    assert await texts(client, session, before=first.next_cursor) == ["one two"]
    listed = await client.list_conversations(query="ONE")
    assert [(c.title, c.message_count) for c in listed.conversations] == [("one two", 4)]

    with pytest.raises(ProtocolError) as refusal:
        await client.send_message(session_id=str(uuid.uuid4()), message="anyone?")
    assert refusal.value.code == "SESSION_NOT_FOUND"
    await client.disconnect()


async def test_a_crash_keeps_what_was_acknowledged_and_frees_the_conversation(server):
    client = await connect(server)
    session = await open_session(client)
    await client.send_message(session_id=session, message="kept")
    await stalled_turn(client, session, "now stall")
    server.kill()
    server.start()

    client = await connect(server)
    assert await texts(client, session) == ["now stall", "kept ", "kept"]
    async with asyncio.timeout(60):
        while (await client.get_session(session_id=session)).status != "idle":
            await asyncio.sleep(0.2)
    assert (await client.send_message(session_id=session, message="again")).type == "eventual_response"
    await client.disconnect()


class WithSpreadsheet(WebSocketTransport):
    """The client's `send_message` has no `files`, so its transport adds them."""

    def send(self, data):
        frame = json.loads(data)
        if frame["action"] == "send_message":
            url = "data:application/octet-stream;base64," + base64.b64encode(journey.spreadsheet()).decode()
            frame["files"] = [{"name": journey.NAME, "url": url}]
        super().send(json.dumps(frame))


async def test_a_spreadsheet_becomes_a_word_report(tmp_path, actor, request):
    server = Server(tmp_path, "--model=actor", "--model-url", actor.url, **sandbox_variables())
    request.addfinalizer(server.kill)
    url = f"ws://{server.address}/ws"
    client = SmoothAgentClient(url, transport=WithSpreadsheet(url, token=TOKEN), turn_timeout=600)
    await client.connect()
    journey.rehearse(actor)
    end = await client.send_message(session_id=await open_session(client), message="Write a report on this")
    directive = end.data.data.directive
    [file] = directive["files"]
    assert (directive["type"], file["name"]) == ("send_file", "report.docx")
    assert file["mimeType"].endswith("wordprocessingml.document")
    journey.check(base64.b64decode(file["url"].split(",")[1]))
    await client.disconnect()
