"""Objects of OpenMM's and MDTraj's, as files that liberg reads. Whoever has one has imported its package already."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from erg import _convert, _errors


def is_a(value: object, name: str, module: str = "openmm") -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _write_system(system: Any, file: Any) -> None:
    file.write(sys.modules["openmm"].XmlSerializer.serialize(system))


def _write_topology(topology: Any, file: Any) -> None:
    writer = sys.modules["openmm.app"].PDBFile
    writer.writeModel(topology, [(0, 0, 0)] * topology.getNumAtoms(), file, keepIds=True)


def _write_mdtraj_topology(topology: Any, file: Any) -> None:
    sys.modules["mdtraj"].Trajectory(np.zeros((1, topology.n_atoms, 3)), topology).save_pdb(file.name)


_WRITERS: dict[str, dict[str, Callable[[Any, Any], None]]] = {
    "System": {"openmm": _write_system},
    "Topology": {"openmm.app": _write_topology, "mdtraj": _write_mdtraj_topology},
}


@contextmanager
def as_file(source: Any, name: str) -> Iterator[bytes]:
    """The path of a file, or of one that holds a "System" or a "Topology" for as long as this lasts."""
    if isinstance(source, str) and source.startswith("<?xml"):
        raise TypeError("this is the text of an XML file; give its path, or the openmm.System itself")
    if isinstance(source, str | bytes | os.PathLike):
        yield _convert.path(os.fsdecode(source))
        return
    writers = _WRITERS[name]
    module = next((module for module in writers if is_a(source, name, module)), None)
    if module is None:
        kinds = " or ".join(f"an {module}.{name}" for module in writers)
        raise TypeError(f"expected a path or {kinds}, not {type(source).__module__}.{type(source).__name__}")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        writers[module](source, file)
        file.flush()
        try:
            yield _convert.path(file.name)
        except _errors.Error as error:
            raise _errors.make(error.code, str(error).replace(file.name, f"the {module}.{name}")) from None
