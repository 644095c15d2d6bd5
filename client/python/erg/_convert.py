"""What users pass, as the contiguous arrays and plain numbers that liberg takes, in its units."""

import math
import os
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from erg._library import text

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int32]
Flags: TypeAlias = NDArray[np.bool_]
FilePath: TypeAlias = str | os.PathLike[str]
# Anything that NumPy makes an array of, or a quantity of OpenMM's or Pint's, which have no types to name.
Values: TypeAlias = Any
# An index, indices, a mask, or for atoms a selection.
Chosen: TypeAlias = Any
# Hears the share of a call that is done. What it raises ends the call.
Progress: TypeAlias = Callable[[float], object] | None

# Each unit as powers of names that both OpenMM and Pint know.
_UNITS = {
    "nm": {"nanometer": 1},
    "1/nm": {"nanometer": -1},
    "rad": {"radian": 1},
    "kJ/mol": {"kilojoule": 1, "mole": -1},
    "kJ/mol/nm": {"kilojoule": 1, "mole": -1, "nanometer": -1},
    "K": {"kelvin": 1},
    "bar": {"bar": 1},
    "e": {"elementary_charge": 1},
    "mol/l": {"molar": 1},
}
_PLAIN = frozenset({float, int, np.float64, np.float32})


def _from_quantity(value: Any, what: str, unit: str | None) -> Any:
    units = sys.modules.get("openmm.unit")
    try:
        if units and units.is_quantity(value):
            if unit is None:
                return value.value_in_unit_system(units.md_unit_system)
            powers = (getattr(units, name) ** power for name, power in _UNITS[unit].items())
            return value.value_in_unit(math.prod(powers, start=units.dimensionless))
        if unit and hasattr(value, "m_as"):
            return value.m_as(" * ".join(f"{name} ** {power}" for name, power in _UNITS[unit].items()))
    except TypeError as error:
        raise TypeError(f"{what} must be convertible to {unit}: {error}") from None
    raise TypeError(
        f"{what} has units that erg cannot convert; pass plain numbers in {unit or 'nm, kJ/mol, rad and e'}"
    )


def _without_units(value: Any, what: str, unit: str | None) -> Any:
    """NumPy would drop the units of a quantity, also of one in a list, and the mask of an array."""
    if isinstance(value, list | tuple):
        return value if _PLAIN.issuperset(map(type, value)) else [_without_units(item, what, unit) for item in value]
    if hasattr(value, "unit") or hasattr(value, "units"):
        return _from_quantity(value, what, unit)
    return value.astype(float).filled(np.nan) if hasattr(value, "filled") else value


def floats(value: Values, what: str, unit: str | None = None) -> Floats:
    """With no `unit`, a quantity is taken in whichever of ergd's units suits it."""
    if type(value) is not np.ndarray:
        if hasattr(value, "positions"):  # whose unit is unknown: ASE and MDAnalysis use ångströms
            raise TypeError(f"{what} cannot be of type {type(value).__name__}; give its positions, in nm or with units")
        plain = _without_units(value, what, unit)
        try:
            value = np.asarray(plain)
        except ValueError:
            raise ValueError(f"the rows of {what} differ in length") from None
        if value.dtype.kind == "O":
            raise TypeError(f"{what} must be numbers, not {plain!r:.60}")
        if value.dtype.kind == "U":
            raise TypeError(f"{what} must be real numbers, not text such as {plain!r:.60}")
    if value.dtype.kind not in "fiub":
        raise TypeError(f"{what} must be real numbers, not {value.dtype}")
    array = np.asarray(value, np.float64, "C")
    return array if array.flags.aligned else array.copy()


def number(value: Values, what: str, unit: str | None = None) -> float:
    if type(value) is float:
        return value
    array = floats(value, what, unit)
    if array.ndim:
        raise ValueError(f"{what} must be one number, not an array of shape {array.shape}")
    return float(array)


def whole(value: Any, what: str, limit: int = 2**63) -> int:
    """From 0 to limit - 1. It may be written as 1e6."""
    if not isinstance(value, int | float | np.integer | np.floating):
        raise TypeError(f"{what} must be a whole number, not {value!r}")
    if value < 0 or not value < limit or value % 1:
        raise ValueError(f"{what} must be a whole number from 0 to {limit - 1}, not {value}")
    return int(value)


def milliseconds(seconds: float) -> int:
    if not seconds >= 0:
        raise ValueError(f"a timeout must be seconds from 0 up, not {seconds}")
    return math.ceil(min(seconds * 1000, 2**31 - 1))


def integers(value: Values, what: str) -> Integers:
    """Always a copy."""
    array = np.asarray(sorted(value) if isinstance(value, set | frozenset) else value)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers, not {array.dtype}")
    narrow = array.astype(np.int32, "C")
    if array.dtype != np.int32 and not (narrow == array).all():
        raise ValueError(f"an index in {what} is out of range")
    return narrow


def indices(chosen: Chosen, count: int, what: str) -> Integers:
    """Of `count` things, in the order given."""
    if not isinstance(chosen, set | frozenset) and (chosen := np.asarray(chosen)).dtype.kind == "b":
        if chosen.shape != (count,):
            raise ValueError(f"a mask of {what} must have shape ({count},), not {chosen.shape}")
        return np.flatnonzero(chosen).astype(np.int32)
    array = np.atleast_1d(integers(chosen, what))
    if array.ndim != 1:
        raise ValueError(f"{what} must be a list of indices, not an array of shape {array.shape}")
    outside = array[array.view(np.uint32) >= count]
    if outside.size:
        raise IndexError(f"{what}: index {outside[0]} is out of range; there are {count}, numbered from 0")
    return array


def mask(chosen: Integers, count: int) -> Flags:
    flags = np.zeros(count, np.bool_)
    flags[chosen] = True
    return flags


def rows(array: Any, width: int, what: str) -> Any:
    """One row, or rows of one number, may be given flat."""
    if array.ndim == 2 and array.shape[1] == width:
        return array
    if array.ndim < 2 and (width == 1 or array.size in (0, width)):
        return array.reshape(-1, width)
    raise ValueError(f"{what} must have shape (rows, {width}), not {array.shape}")


def frames(value: Values, atoms: int, what: str = "positions") -> Floats:
    """Of shape (frames, atoms, 3), or (atoms, 3) if one frame was given by itself."""
    array = floats(value, what, "nm")
    if atoms == 1 and array.shape == (3,):
        return array[None]
    if array.ndim not in (2, 3) or array.shape[-2:] != (atoms, 3):
        raise ValueError(f"{what} must have shape ({atoms}, 3) for each frame, but the array has shape {array.shape}")
    return array


def frame(value: Values, atoms: int, what: str = "positions") -> Floats:
    array = frames(value, atoms, what)
    if array.ndim == 3 and len(array) != 1:
        raise ValueError(f"this call takes one frame, not {len(array)}; energies() and evaluate() take many")
    return array.reshape(atoms, 3)


def boxes(value: Values, count: int) -> Floats:
    """Of shape (count, 3, 3), from vectors or three lengths: for each frame, or once for all."""
    array = floats(value, "a box", "nm")
    if array.shape == (3, 3) and count == 3 and (array > 0).all() and array[0, 1] >= array[0, 0] / 2:
        raise ValueError("for 3 frames, shape (3, 3) may be one box or their lengths; give vectors of shape (3, 3, 3)")
    if array.shape == (3,) or (array.shape == (count, 3) and count != 3):
        array = array[..., None] * np.eye(3)
    if array.shape == (count, 3, 3):
        return array
    if array.shape not in ((3, 3), (1, 3, 3)):
        raise ValueError(
            f"a box must be three vectors (3, 3) or three lengths (3,), once or for each of {count} frames; "
            f"the array has shape {array.shape}"
        )
    return np.repeat(array.reshape(1, 3, 3), count, axis=0)


def box(value: Values) -> Floats | None:
    return None if value is None else boxes(value, 1).reshape(3, 3)


def path(value: FilePath) -> bytes:
    return text(os.fsdecode(value))
