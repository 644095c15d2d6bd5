"""liberg through ctypes. Its enums, structures and prototypes are read from the headers that the package carries."""

import ctypes
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from erg import _core

_FOLDER = Path(__file__).parent
_HEADERS = re.sub(
    r"/\*.*?\*/", "", "".join((_FOLDER / name).read_text() for name in ("erg_types.h", "erg.h")), flags=re.S
)
_SCALARS = {
    "void": None,
    "double": ctypes.c_double,
    "int": ctypes.c_int,
    "enum": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "size_t": ctypes.c_size_t,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
}
_DECLARATION = re.compile(r"\s*(?:const )?((?:struct |enum )?\w+)\s*(.*)", re.S)
_ARRAYS = np.ndarray, ctypes.Array

STRUCTS: dict[str, Any] = {}
_SHARED = ctypes.CDLL(str(_FOLDER / "_core.abi3.so"))


def _read_enum(body: str) -> dict[str, int]:
    members, value = {}, -1
    for name, given in re.findall(r"ERG_(\w+)(?: = (-?\d+))?", body):
        members[name.lower()] = value = int(given) if given else value + 1
    return members


def _scalar(kind: str) -> Any:
    return STRUCTS[kind.removeprefix("struct erg_")] if kind.startswith("struct ") else _SCALARS[kind.split()[0]]


def _length(word: str) -> int:
    members = {f"ERG_{name.upper()}": value for enum in ENUMS.values() for name, value in enum.items()}
    return members[word] if word in members else int(word)


def _without_callbacks(text: str) -> str:
    return re.sub(r"\w+ \(\*(\w+)\)\([^)]*\)", r"void *\1", text)


def _read_fields(body: str) -> list[tuple[str, Any]]:
    fields = []
    for line in _without_callbacks(body).split(";")[:-1]:
        ((kind, declarators),) = _DECLARATION.findall(line)
        for stars, name, length in re.findall(r"((?:\*|const )*)(\w+)(?:\[(\w+)\])?", declarators):
            member = ctypes.c_void_p if stars else _scalar(kind)
            fields.append((name, member * _length(length) if length else member))
    return fields


def _read_function(result: str, name: str, parameters: str) -> Any:
    function = _SHARED[f"erg_{name}"]
    function.restype = ctypes.c_char_p if result == "const char *" else _scalar(result.strip())
    function.argtypes = [
        ctypes.c_void_p if "*" in rest or "[" in rest else _scalar(kind)
        for parameter in _without_callbacks(parameters).split(",")
        for kind, rest in _DECLARATION.findall(parameter)
        if rest
    ]
    return function


# ENUMS["table"]["bonds"] is ERG_BONDS, STRUCTS["request"] is struct erg_request, and c.open is erg_open().
ENUMS = {name: _read_enum(body) for name, body in re.findall(r"enum erg_(\w+) \{(.*?)\}", _HEADERS, re.S)}
DEFINES: dict[str, str] = dict(re.findall(r'#define ERG_(\w+) +[("]?([\w.-]+?)[U")]?\s*$', _HEADERS, re.M))
for _name, _body in re.findall(r"struct erg_(\w+) \{(.*?)\}", _HEADERS, re.S):
    STRUCTS[_name] = type(_name, (ctypes.Structure,), {"_fields_": _read_fields(_body)})
# NumPy takes tens of microseconds to read a structure's fields.
RECORDS: dict[str, Any] = {name: np.dtype(STRUCTS[name]) for name in ("chain", "minimum", "group_pair")}
c = SimpleNamespace(
    **{
        name: _read_function(result, name, parameters)
        for result, name, parameters in re.findall(r"^ERG_API ([\w *]+?)erg_(\w+)\((.*?)\);", _HEADERS, re.S | re.M)
    }
)


def owner(release: Any, *, fragile: bool = False) -> _core.Resource:
    """An empty resource whose object that function frees."""
    return _core.Resource(ctypes.cast(release, ctypes.c_void_p).value or 0, fragile=fragile)


class Closable:
    """What owns a resource, and frees it at the end of a `with`."""

    _resource: _core.Resource

    def close(self) -> None:
        self._resource.replace(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def choice(enum: str, name: object, what: str, prefix: str = "") -> int:
    """The value of a member of the enum, from its name in either case and without the prefix."""
    members = {key.removeprefix(prefix): value for key, value in ENUMS[enum].items()}
    if not isinstance(name, str) or name.lower() not in members:
        raise ValueError(f"unknown {what} {name!r}; expected one of {', '.join(members)}")
    return members[name.lower()]


def text(value: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{value!r} holds a NUL character")
    return value.encode(errors="surrogateescape")


def struct(name: str, /, **members: object) -> Any:
    """A structure that keeps alive the arrays, texts and lists that it points to. None is NULL."""
    made = STRUCTS[name]()
    made.kept = members
    for key, value in members.items():
        if value is None:
            continue
        if isinstance(value, str):
            members[key] = value = ctypes.create_string_buffer(text(value))
        setattr(made, key, _core.address(value) if isinstance(value, _ARRAYS) else value)
    return made


def array_of(name: str, items: list[Any]) -> Any:
    made = (STRUCTS[name] * len(items))(*items)
    made.kept = items
    return made


def texts(values: Any) -> Any:
    return (ctypes.c_char_p * len(values))(*map(text, values))


def copy_from(address: int | None, shape: tuple[int, ...], dtype: Any) -> Any:
    array = np.empty(shape, dtype)
    if array.size:
        ctypes.memmove(_core.address(array), address or 0, array.nbytes)
    return array


def call_for_bytes(function: Any, subject: _core.Resource, size: ctypes.c_size_t | None = None) -> bytes:
    """For a function that gives text, or bytes and their size, for the caller to free."""
    block = _core.Resource(_core.FREE)
    _core.call(function, subject, block.slot, *([] if size is None else [ctypes.byref(size)]))
    return ctypes.string_at(block.pointer, -1 if size is None else size.value)


def watcher(progress: Any) -> Any:
    """The caller keeps `progress` alive."""
    if progress is not None and not callable(progress):
        raise TypeError("progress must be a function of the share that is done")
    return None if progress is None else STRUCTS["watcher"](_core.RELAY_SHARE, id(progress))
