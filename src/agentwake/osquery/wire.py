"""Thrift's binary protocol on an unframed stream, as far as osquery uses it.

A struct is written from a dict with numbers for keys, and is read into one.
"""

from collections.abc import Iterable
from io import BufferedIOBase
from struct import Struct
from typing import Any, NamedTuple

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TException, TMessageType, TType

CALL, REPLY, EXCEPTION = TMessageType.CALL, TMessageType.REPLY, TMessageType.EXCEPTION
#: Of what is received. The largest real message is a request with a long `IN` list.
MAX_MESSAGE_BYTES = 8 << 20
MAX_VALUES = 10_000
MAX_DEPTH = 8

Fields = dict[int, Any]

_LENGTH = Struct(">i")
_ROW_HEADER = Struct(">bbi")
_SCALAR_READERS = {
    TType.BOOL: TBinaryProtocol.readBool,
    TType.BYTE: TBinaryProtocol.readByte,
    TType.I16: TBinaryProtocol.readI16,
    TType.I32: TBinaryProtocol.readI32,
    TType.I64: TBinaryProtocol.readI64,
    TType.DOUBLE: TBinaryProtocol.readDouble,
    TType.STRING: TBinaryProtocol.readString,
}


class WireError(ConnectionError):
    """What arrived is not a message. Nothing after it on the stream can be trusted."""


class Message(NamedTuple):
    kind: int
    name: str
    sequence: int
    fields: Fields


class Long(int):
    """An integer that is written in 64 bits, where a plain one takes 32."""


class PackedRows(NamedTuple):
    """A list of rows, as runs of what `packed_row` gives."""

    length: int
    runs: Iterable[bytes]


def packed_row(cells: Iterable[tuple[str, str]]) -> bytes:
    """A map of strings, ready to be written in a list. It is far smaller than a dict."""
    texts = [text.encode(errors="replace") for cell in cells for text in cell]
    header = _ROW_HEADER.pack(TType.STRING, TType.STRING, len(texts) // 2)
    return header + b"".join([_LENGTH.pack(len(text)) + text for text in texts])


class Wire:
    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self._protocol = TBinaryProtocol(self, strictRead=True)
        self._bytes = self._values = 0

    def receive(self) -> Message:
        """Raises `EOFError` if the stream ends between messages."""
        self._bytes = self._values = 0
        try:
            name, kind, sequence = self._protocol.readMessageBegin()
            return Message(kind, name, sequence, self._read(TType.STRUCT, 0))
        except (TException, UnicodeDecodeError) as error:
            raise WireError(f"a malformed message: {error}") from error

    def send(self, message: Message) -> None:
        self._protocol.writeMessageBegin(message.name, message.kind, message.sequence)
        self._write(message.fields)
        self._stream.flush()

    # These two make it a Thrift transport.

    def readAll(self, size: int) -> bytes:  # noqa: N802
        if self._bytes + size > MAX_MESSAGE_BYTES:
            raise WireError(f"a message over {MAX_MESSAGE_BYTES >> 20} MiB")
        data = self._stream.read(size)
        self._bytes += len(data)
        if len(data) < size:
            raise WireError("a message that was cut short") if self._bytes else EOFError
        return data

    def write(self, data: bytes) -> None:
        self._stream.write(data)

    def _read(self, kind: int, depth: int) -> Any:
        protocol = self._protocol
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise WireError("a message with too many values, or nested too deeply")
        if kind in _SCALAR_READERS:
            return _SCALAR_READERS[kind](protocol)
        if kind == TType.STRUCT:
            fields = {}
            while (field := protocol.readFieldBegin())[1] != TType.STOP:
                fields[field[2]] = self._read(field[1], depth + 1)
            return fields
        if kind in (TType.LIST, TType.SET):
            item, count = protocol.readListBegin()
            return [self._read(item, depth + 1) for _ in range(count)]
        if kind == TType.MAP:
            key, item, count = protocol.readMapBegin()
            if key in _SCALAR_READERS or not count:
                return {self._read(key, depth): self._read(item, depth + 1) for _ in range(count)}
        raise WireError(f"a value of unsupported type {kind}")

    def _write(self, value: Any) -> None:
        protocol, kind = self._protocol, _kind_of(value)
        if isinstance(value, PackedRows):
            protocol.writeListBegin(TType.MAP, value.length)
            self._stream.writelines(value.runs)
        elif kind == TType.STRING:
            protocol.writeBinary(value.encode(errors="replace"))
        elif isinstance(value, int):
            (protocol.writeI64 if kind == TType.I64 else protocol.writeI32)(value)
        elif kind == TType.LIST:
            # osquery's lists all hold rows.
            protocol.writeListBegin(TType.MAP, len(value))
            for row in value:
                self._write(row)
        elif kind == TType.MAP:
            protocol.writeMapBegin(TType.STRING, _kind_of(next(iter(value.values()))), len(value))
            for key, item in value.items():
                self._write(key)
                self._write(item)
        else:
            for number, item in value.items():
                protocol.writeFieldBegin(None, _kind_of(item), number)
                self._write(item)
            protocol.writeFieldStop()


def _kind_of(value: Any) -> int:
    if isinstance(value, dict):
        return int(TType.MAP if isinstance(next(iter(value), 0), str) else TType.STRUCT)
    return int({str: TType.STRING, int: TType.I32, Long: TType.I64}.get(type(value), TType.LIST))
