"""As much of a pod's worker as keeps a task running: src/worker/pod/pod_messages.hpp has the messages."""

import struct
import time
from typing import Any

HEADER = struct.Struct("=QQ")  # A frame's length and checksum.
UNSIGNED, NEGATIVE, BYTES, TEXT, ARRAY, MAP, SIMPLE = 0, 1, 2, 3, 4, 5, 7


def to_cbor(value: int | str | dict[str, Any]) -> bytes:
    def head(kind: int, argument: int) -> bytes:
        return struct.pack(">BQ", kind << 5 | 27, argument)

    if isinstance(value, dict):
        return head(MAP, len(value)) + b"".join(to_cbor(name) + to_cbor(each) for name, each in value.items())
    if isinstance(value, str):
        return head(TEXT, len(value.encode())) + value.encode()
    return head(UNSIGNED, value) if value >= 0 else head(NEGATIVE, ~value)


def take_cbor(rest: bytearray) -> Any:
    def take(size: int) -> bytearray:
        taken, rest[:size] = rest[:size], b""
        return taken

    kind, argument = divmod(take(1)[0], 32)
    if argument >= 24:
        argument = int.from_bytes(take(1 << argument - 24))
    if kind in (BYTES, TEXT):
        return take(argument).decode(errors="replace")
    if kind == ARRAY:
        return [take_cbor(rest) for _ in range(argument)]
    if kind == MAP:
        return {take_cbor(rest): take_cbor(rest) for _ in range(argument)}
    return {NEGATIVE: ~argument, SIMPLE: argument == 21}.get(kind, argument)


def frame(message: dict[str, Any]) -> bytes:
    body, checksum = to_cbor(message), 0xCBF29CE484222325
    for byte in body:
        checksum = (checksum ^ byte) * 0x100000001B3 % (1 << 64)
    return HEADER.pack(len(body), checksum) + body


class SimulatedWorker:
    """Its task never ends, and logs one line for each stream, which shows in the home that the stream is live."""

    def __init__(self, pod_uid: str) -> None:
        self.known: dict[str, Any] = {"pod_uid": pod_uid}
        self.incoming = bytearray()
        self.log_from: int | None = None

    def status(self) -> bytes:
        return frame({"status": self.known | {"clock": time.monotonic_ns() // 1000}})

    def answer(self, received: bytes) -> bytes:
        self.incoming += received
        answer = b""
        while len(self.incoming) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(self.incoming)[0]
            if len(self.incoming) < end:
                break
            order, self.incoming = take_cbor(self.incoming[HEADER.size : end]), self.incoming[end:]
            self.log_from = order.get("log_from", self.log_from)
            if "start" in order:
                self.known["attempt"] = order["key"]
                answer += self.status()
            if "attempt" in self.known and self.log_from is not None:
                answer += frame({"log": {"offset": self.log_from, "bytes": "live\n"}})
                self.log_from = None
        return answer
