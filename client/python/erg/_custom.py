"""A custom force as struct erg_custom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from erg import _convert
from erg._convert import Floats, Integers, Values
from erg._library import array_of, choice, struct, texts

_WIDTHS = {"bond": 2, "angle": 3, "torsion": 4, "external": 1}


@dataclass(eq=False)
class Function:
    """A tabulated function of 1 to 3 arguments, with `values[i, j, k]` at its points.

    With `low` and `high`, for each argument, it is a spline. Without, it rounds its arguments to indices.
    """

    values: Values
    low: Values = None
    high: Values = None
    periodic: bool = False


def function_struct(name: str, function: Function) -> Any:
    values = _convert.floats(function.values, f"the values of {name}")
    if not 1 <= values.ndim <= 3:
        raise ValueError(f"the values of {name} must have 1 to 3 axes, not {values.ndim}")
    kind, ends = "discrete", {}
    if function.low is not None or function.high is not None or function.periodic:
        kind = "continuous_periodic" if function.periodic else "continuous"
        for key, given in ("low", function.low), ("high", function.high):
            end = _convert.floats(given, f"`{key}` of {name}")
            if end.shape not in ((), (values.ndim,)):
                raise ValueError(f"`{key}` of {name} must be a number for each of its {values.ndim} arguments")
            ends[key] = tuple(np.broadcast_to(end, values.ndim))
    return struct(
        "function",
        name=name,
        kind=choice("function_kind", kind, "kind"),
        dimensions=values.ndim,
        size=values.shape,
        values=values.ravel("F"),
        **ends,
    )


def set_struct(atoms: Integers, weights: Values) -> Any:
    if weights is not None and (weights := _convert.floats(weights, "weights")).shape != atoms.shape:
        raise ValueError(f"a set of {len(atoms)} atoms has weights of shape {weights.shape}")
    return struct("atom_set", count=len(atoms), atoms=atoms, weights=weights)


def rows_of(kind: str, atoms: Values, count: int) -> Integers:
    """A nonbonded force has an empty row for each of the `count` atoms."""
    if (kind == "nonbonded") != (atoms is None):
        raise ValueError("a nonbonded force takes no `atoms`, and every other kind needs them")
    if atoms is None:
        return np.empty((count, 0), np.int32)
    array = np.atleast_1d(_convert.integers(atoms, "atoms"))
    shaped: Integers = _convert.rows(array, _WIDTHS.get(kind, max(array.shape[-1], 1)), "atoms")
    return shaped


def values_of(parameters: Mapping[str, Values], rows: int) -> Floats:
    values = np.empty((rows, len(parameters)))
    for column, (name, given) in enumerate(parameters.items()):
        array = _convert.floats(given, name)
        if array.shape not in ((), (rows,)):
            raise ValueError(f"{name} must be one number, or one for each of {rows} rows; it has shape {array.shape}")
        values[:, column] = array
    return values


def lists_of(
    parameters: Mapping[str, Values],
    functions: Mapping[str, Function],
    sets: Sequence[Integers],
    weights: Sequence[Values] | None,
    computed: Mapping[str, str],
) -> dict[str, Any]:
    """Those members of the structure, with their counts."""
    if weights is not None and len(weights) != len(sets):
        raise ValueError(f"there are {len(sets)} sets, but {len(weights)} lists of weights")
    weighted = [set_struct(atoms, None if weights is None else weights[k]) for k, atoms in enumerate(sets)]
    return {
        "columns": len(parameters),
        "column_names": texts(parameters),
        "function_count": len(functions),
        "functions": array_of("function", [function_struct(*item) for item in functions.items()]),
        "set_count": len(sets),
        "sets": array_of("atom_set", weighted),
        "computed_count": len(computed),
        "computed_names": texts(computed),
        "computed": texts(computed.values()),
    }
