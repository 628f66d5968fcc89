"""Whatever arrives, the cost is bounded and only its own connection is lost."""

import io
import socket
from struct import pack

import pytest
from hypothesis import given
from hypothesis import strategies as st
from osquery.extensions import Extension
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer

from agentwake.osquery.wire import Wire, WireError
from fuzz.wire import answer

STRING, STRUCT, MAP, LIST = 11, 12, 13, 15
HUGE = 2**31 - 1


def encoded_call(context='{"constraints": [{"name": "agent", "list": [{"op": 2, "expr": "a"}]}]}'):
    buffer = TMemoryBuffer()
    request = {"action": "generate", "context": context}
    Extension.Client(TBinaryProtocol(buffer)).send_call("table", "t", request)
    return buffer.getvalue()


CALL = encoded_call()
HEADER = pack(">Ii4si", 0x80010001, 4, b"ping", 1)
MALFORMED = {
    "no version": b"GET / HTTP/1.1\r\n\r\n",
    "another version": pack(">I", 0x82210001) + CALL[4:],
    "a huge name": pack(">Ii", 0x80010001, HUGE),
    "a negative length": HEADER + pack(">bhi", STRING, 1, -1),
    "a huge string": HEADER + pack(">bhi", STRING, 1, HUGE),
    "strings that add up": HEADER + (pack(">bhi", STRING, 1, 1 << 20) + bytes(1 << 20)) * 9 + b"\0",
    "a huge list": HEADER + pack(">bhbi", LIST, 1, STRUCT, HUGE) + bytes(100_000),
    "a huge map": HEADER + pack(">bhbbi", MAP, 1, STRING, STRING, HUGE) + bytes(100_000),
    "a negative count": HEADER + pack(">bhbi", LIST, 1, STRING, -1) + b"\0",
    "items of no size": HEADER + pack(">bhbi", LIST, 1, 0, HUGE),
    "structs as keys": HEADER + pack(">bhbbi", MAP, 1, STRUCT, STRUCT, 1) + bytes(3),
    "deep nesting": HEADER + pack(">bh", STRUCT, 1) * 5000 + bytes(5001),
    "invalid UTF-8": HEADER + pack(">bhi", STRING, 1, 1) + b"\xff\0",
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_message_is_refused(name):
    with pytest.raises(WireError):
        Wire(io.BytesIO(MALFORMED[name])).receive()


def test_a_message_cut_anywhere_gets_no_answer():
    whole = answer(CALL)
    assert b"OK" in whole
    for length in range(len(CALL)):
        assert answer(CALL + CALL[:length]) == whole


@given(st.integers(0, len(CALL) - 1), st.binary(min_size=1, max_size=6))
def test_damage_after_a_call_leaves_its_answer_alone(position, damage):
    damaged = CALL[:position] + damage + CALL[position + len(damage) :]
    assert answer(CALL + damaged).startswith(answer(CALL))


@pytest.mark.parametrize(
    "context", ["[]", "[" * 100_000, '{"constraints": [7]}', '{"x": ' + "[" * 100_000], ids=range(4)
)
def test_a_malformed_context_fails_its_query(context):
    assert b"not understood" in answer(encoded_call(context))


def test_bad_and_silent_connections_do_not_disturb_others(extension):
    running = extension()
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as bad:
        silent.connect(running.socket)
        silent.sendall(CALL[:20])
        bad.connect(running.socket)
        bad.sendall(MALFORMED["a huge string"])
        assert bad.recv(1) == b""
        assert running.rows("ai_agent_sessions") == []
    assert "dropped a connection that sent a " in running.log
