"""As much of liberg as the benchmarks call from Python."""

import ctypes
from ctypes import byref, c_double, c_size_t, c_void_p
from pathlib import Path

from harness import BenchError, Case

BOX = 9


class Request(ctypes.Structure):
    _fields_ = (
        ("frames", c_size_t),
        *((name, c_void_p) for name in ("positions", "boxes", "energies", "statuses", "terms", "forces", "virials")),
        *((name, c_void_p) for name in ("parameters", "derivatives")),
        ("states", c_size_t),
    )


class Library:
    def __init__(self, build: Path) -> None:
        self.c = ctypes.CDLL(str(build / "lib/liberg.so"))
        self.c.erg_message.restype = ctypes.c_char_p

    def call(self, name: str, *arguments: object) -> int:
        result = int(getattr(self.c, f"erg_{name}")(*arguments))
        if result < 0:
            raise BenchError(f"erg_{name}: {self.c.erg_message().decode()}")
        return result

    def make(self, name: str, *arguments: object) -> c_void_p:
        made = c_void_p()
        self.call(name, byref(made), *arguments)
        return made


class Batch:
    """A case's model, and copies of its first frame. With `scale`, the atoms are drawn towards the origin."""

    def __init__(self, library: Library, case: Case, frames: int, scale: float = 1) -> None:
        self.library = library
        self.model = library.make("model_read", bytes(case.files[0]))
        first = (c_double * (3 * case.atoms))()
        reader = library.make("reader_open", bytes(case.files[1]), c_size_t(case.atoms))
        library.call("reader_next", reader, first, (c_double * BOX)())
        library.c.erg_reader_close(reader)
        first[:] = [scale * value for value in first]
        self.positions = ctypes.create_string_buffer(bytes(first) * frames)
        self.energies = (c_double * frames)()
        self.request = byref(Request(frames, ctypes.addressof(self.positions), None, ctypes.addressof(self.energies)))

    def open(self, socket: Path) -> c_void_p:
        client = self.library.make("connect", bytes(socket), None)
        handle = self.library.make("open", client, self.model, 0)
        self.library.c.erg_disconnect(client)
        return handle

    def evaluate(self, handle: c_void_p) -> None:
        self.library.call("evaluate", handle, self.request)

    def close(self, handle: c_void_p) -> None:
        self.library.c.erg_close(handle)
