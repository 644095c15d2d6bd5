"""The class that most programs need. Each of its bases has one part of erg.h."""

import dataclasses
import os
from typing import Any

from erg import _errors
from erg._analysis import Analysis
from erg._convert import FilePath
from erg._handle import Recipe
from erg._model import Model
from erg._monte_carlo import MonteCarlo
from erg._pending import Submitting
from erg._poses import Poses


class System(Submitting, MonteCarlo, Analysis, Poses):
    """A model that is open on a daemon. Units are nm, kJ/mol, radians and elementary charges.

    `source` is an Amber prmtop, OpenMM System XML, a live openmm.System or a Model, which is copied. `options` are
    those of Model.read(). `precision` is "mixed" or "double", and `engine` "gpu", "cpu" or None for either. With no
    `socket` a daemon is found or started.

    Threads may share a system, and take turns. It goes on working in a forked child, and can be pickled.
    """

    def __init__(
        self,
        source: FilePath | Model | Any,
        *,
        precision: str = "mixed",
        engine: str | None = None,
        socket: FilePath | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(source, Model):
            model = Model.read(source, **options)
        elif options:
            raise TypeError(f"{', '.join(options)}: only for a system that is read, and this is a Model already")
        else:
            model = source.copy()
        path = None if socket is None else os.path.abspath(socket)  # noqa: PTH100 (a link may be changed later)
        self._adopt(model, Recipe(precision, engine, path, model.parameters))
        with self._resource:
            self._open()

    def __getstate__(self) -> tuple[Model, Recipe]:
        with self._resource:
            recipe = dataclasses.replace(self._recipe)
            if self._closed or (recipe.may_have_state and recipe.state is None):
                self._open()
                try:
                    recipe.state = self.get_state()
                except _errors.InputError as error:
                    if error.code != "argument":  # It has none, as when the only one given was invalid.
                        raise
        return self._model, recipe

    def __setstate__(self, state: tuple[Model, Recipe]) -> None:
        """The handle is opened at its first use, where a pool's worker can report an error and need not die of it."""
        self._adopt(*state)

    def __repr__(self) -> str:
        return f"<erg.System: {self._atoms} atoms, {self.precision} precision{', closed' if self._closed else ''}>"
