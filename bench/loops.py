"""loops.c from Python: timed calls of liberg, a connection by libnng, and a bare nng server that only echoes."""

import ctypes
import json
import multiprocessing
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint32, c_void_p
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import numpy as np
from harness import START_LIMIT_S, BenchError

from erg import _core
from erg._library import c


class Call(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("subject", "first", "second")),
        ("count", c_size_t),
        *((name, c_void_p) for name in ("fresh", "stale")),
        ("bytes", c_size_t),
    )


def address(thing: Any) -> int:
    return int(thing.ctypes.data) if isinstance(thing, np.ndarray) else ctypes.addressof(thing)


def make_call(first: Any, second: Any = None, count: int = 0, renew: tuple[Any, Any] | None = None) -> Call:
    """It keeps alive what it points to. `renew` is an input, and the copy of it that the call replaces."""
    call = Call(None, address(first), None if second is None else address(second), count)
    if renew:
        call.fresh, call.stale, call.bytes = address(renew[0]), address(renew[1]), renew[0].nbytes
    call.kept = first, second, renew
    return call


def pack(head: dict[str, Any]) -> bytes:
    """A message of the protocol, in which NumPy's arrays are binary."""
    data = bytearray()

    def place(array: Any) -> dict[str, int]:
        data.extend(array.tobytes())
        return {"offset": len(data) - array.nbytes, "count": array.size}

    text = json.dumps({"protocol": 1, **head}, default=place, separators=(",", ":"))
    return text.encode() + (b"\0" + data if data else b"")


def unpack(reply: bytes) -> tuple[Any, bytes]:
    text, _, data = reply.partition(b"\0")
    head = json.loads(text)
    if "error" in head:
        raise BenchError(head["message"])
    return head, data


class Loops:
    def __init__(self, build: Path) -> None:
        ctypes.CDLL(_core.__file__, ctypes.RTLD_GLOBAL)
        self.c = ctypes.CDLL(str((build / "lib/bench-loops.so").resolve()))
        self.c.nng_strerror.restype = ctypes.c_char_p
        self.c.nng_msg_body.restype, self.c.nng_msg_len.restype = c_void_p, c_size_t

    def check_nng(self, result: int) -> None:
        if result:
            raise BenchError(f"nng: {self.c.nng_strerror(-result).decode()}")

    def time(self, function: str, subject: int, calls: Sequence[Call], count: int) -> Any:
        """The microseconds of each of so many calls."""
        array, times = (Call * len(calls))(*calls), np.empty(count)
        for call in array:
            call.subject = subject
        sizes = c_size_t(len(calls)), c_void_p(address(times)), c_size_t(count)
        result = self.c.time_calls(self.c[f"call_{function}"], array, *sizes)
        if function == "socket":
            self.check_nng(result)
        elif result:
            raise BenchError(c.message().decode())
        return times


class Connection:
    def __init__(self, loops: Loops, path: Path) -> None:
        self.loops, self.socket = loops, c_uint32()
        loops.check_nng(loops.c.dial(byref(self.socket), b"ipc://" + bytes(path)))

    def exchange(self, body: bytes) -> bytes:
        library, message = self.loops.c, c_void_p()
        self.loops.check_nng(library.exchange(byref(self.socket), body, c_size_t(len(body)), byref(message)))
        reply = ctypes.string_at(library.nng_msg_body(message), library.nng_msg_len(message))
        library.nng_msg_free(message)
        return reply

    def ask(self, op: str, **keys: object) -> Any:
        return unpack(self.exchange(pack({"op": op, **keys})))[0]

    def time(self, bodies: Sequence[bytes], count: int) -> Any:
        calls = [make_call(np.frombuffer(body, np.uint8), count=len(body)) for body in bodies]
        return self.loops.time("socket", address(self.socket), calls, count)


def serve_echoes(loops: Loops, path: Path, listening: Event) -> None:
    socket = c_uint32()
    loops.check_nng(loops.c.listen_for_echoes(byref(socket), b"ipc://" + bytes(path)))
    listening.set()
    loops.check_nng(loops.c.serve_echoes(byref(socket)))


@contextmanager
def start_echo(loops: Loops, path: Path) -> Iterator[Connection]:
    """It must come before any other use of nng, which a forked child does not survive."""
    forking = multiprocessing.get_context("fork")
    listening = forking.Event()
    server = forking.Process(target=serve_echoes, args=(loops, path, listening))
    server.start()
    try:
        listening.wait(START_LIMIT_S)
        yield Connection(loops, path)
    finally:
        server.kill()


def echo_of(request: bytes, reply: bytes, busy_us: int = 0) -> bytes:
    """A message as long as the request, to which the echo's answer is as long as the reply."""
    return bytes((c_size_t * 2)(len(reply), busy_us)).ljust(len(request), b"\0")
