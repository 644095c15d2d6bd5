"""Live objects of OpenMM's, as the files that liberg reads. OpenMM is imported only by whoever has such an object."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from erg import _convert, _errors


def is_a(value: object, name: str, module: str = "openmm") -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _write_system(system: Any, file: Any) -> None:
    file.write(sys.modules["openmm"].XmlSerializer.serialize(system))


def _write_topology(topology: Any, file: Any) -> None:
    """OpenMM may write a number or a chain of its own where the topology's does not fit the columns."""
    writer = sys.modules["openmm.app"].PDBFile
    writer.writeModel(topology, [(0, 0, 0)] * topology.getNumAtoms(), file, keepIds=True)


@contextmanager
def as_file(source: Any, name: str) -> Iterator[bytes]:
    """The path of a file, or of one that holds a "System" or a "Topology" for as long as this lasts."""
    if isinstance(source, str | bytes | os.PathLike):
        yield _convert.path(os.fsdecode(source))
        return
    module, write = ("openmm", _write_system) if name == "System" else ("openmm.app", _write_topology)
    if not is_a(source, name, module):
        raise TypeError(f"expected a path or an {module}.{name}, not {type(source).__name__}")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        write(source, file)
        file.flush()
        try:
            yield _convert.path(file.name)
        except _errors.Error as error:
            raise _errors.make(error.code, str(error).replace(file.name, f"the {module}.{name}")) from None
