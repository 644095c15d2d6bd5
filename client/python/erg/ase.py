"""ergd as a calculator for ASE, in its units of Ångström and eV."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from ase import Atoms, units
from ase.calculators import calculator
from ase.constraints import FixAtoms, FixBondLengths
from ase.stress import full_3x3_to_voigt_6_stress

from erg._convert import Values
from erg._results import Status
from erg._system import System

__all__ = ["Calculator", "to_atoms"]

_KJ_PER_MOL = units.kJ / units.mol


class Calculator(calculator.Calculator):  # type: ignore[misc]
    """Gives energy, forces and stress. `system` is an erg.System, or what one is made from along with `options`.

    The atoms must be the system's, in its order. Their elements are checked unless `ignore_elements` is set.
    """

    implemented_properties = ("energy", "free_energy", "forces", "stress")

    def __init__(self, system: System | Any, *, ignore_elements: bool = False, **options: Any) -> None:
        super().__init__()
        if isinstance(system, System) and options:
            raise TypeError(f"{', '.join(options)}: only for a system that is yet to be made")
        self.system = system if isinstance(system, System) else System(system, **options)
        self._elements = None if ignore_elements else self.system.model.elements
        self._unmet_constraints = len(self.system.model.table("constraints")[0])
        self._wants_stress = False
        self._values = self._system_values()

    def _get_name(self) -> str:
        return "ergd"

    def _system_values(self) -> tuple[object, object]:
        """A change of the system replaces one of these."""
        return self.system._recipe.parameters, self.system._recipe.nonbonded

    def check_state(self, atoms: Atoms, tol: float = 1e-15) -> list[str]:
        changed = any(now is not then for now, then in zip(self._system_values(), self._values, strict=True))
        return [*super().check_state(atoms, tol), *(["parameters"] if changed else [])]

    def _check_fit(self, atoms: Atoms) -> None:
        system = self.system
        if len(atoms) != system.n_atoms:
            raise calculator.CalculatorSetupError(f"there are {len(atoms)} atoms, but the system has {system.n_atoms}")
        if (atoms.pbc != system._periodic).any():
            kind = "periodic along all three axes" if system._periodic else "not periodic"
            raise calculator.CalculatorSetupError(f"the system is {kind}, but the atoms have pbc={atoms.pbc.tolist()}")
        if self._elements is not None:
            wrong = np.flatnonzero((atoms.numbers != self._elements) & (atoms.numbers > 0) & (self._elements > 0))
            if wrong.size:
                raise calculator.CalculatorSetupError(
                    f"atom {wrong[0]} is {atoms[wrong[0]].symbol}, but the system's is "
                    f"{system.model.atom_label(wrong[0])}; put the atoms in its order, or pass ignore_elements=True"
                )

    def _failure(self, status: Any, positions: Values, box: Values) -> Any:
        """A clash has forces of zero, which an optimiser would take for a minimum."""
        if status != Status.CLASH:
            return calculator.CalculationFailed("a position is not finite, or is too large")
        message, label = "the atoms clash", self.system.model.atom_label
        if pair := self.system.worst_pair(positions, box):
            message += f": {label(pair.i)} and {label(pair.j)} are {pair.distance * units.nm:.3g} Å apart"
        return calculator.CalculationFailed(message)

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = tuple(calculator.all_changes),
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        self.results: dict[str, Any] = {}
        self._values, atoms, periodic = self._system_values(), self.atoms, self.system._periodic
        self._check_fit(atoms)
        if "stress" in properties and not periodic:
            raise calculator.PropertyNotImplementedError("a system that is not periodic has no stress")
        if self._unmet_constraints and "forces" in properties and not atoms.constraints:
            warnings.warn(
                f"the system has {self._unmet_constraints} constraints in place of bonds, and these atoms have none to "
                "hold them together; erg.ase.to_atoms() sets them",
                stacklevel=2,
            )
            self._unmet_constraints = 0
        self._wants_stress |= "stress" in properties  # Who asks once will ask at each step, after the forces.
        positions, box = atoms.positions / units.nm, atoms.cell.array / units.nm if periodic else None
        answer = self.system.evaluate(positions, box, forces=True, virial=self._wants_stress)
        if answer.status != Status.OK:
            raise self._failure(answer.status, positions, box)
        self.results["energy"] = self.results["free_energy"] = float(answer.energy) * _KJ_PER_MOL
        self.results["forces"] = answer.forces * (_KJ_PER_MOL / units.nm)
        if answer.virial is not None:
            self.results["stress"] = full_3x3_to_voigt_6_stress(answer.virial) * (-_KJ_PER_MOL / atoms.cell.volume)


def to_atoms(system: System, positions: Values, box: Values = None) -> Atoms:
    """Atoms for one frame in nm, with the system's elements, masses and constraints, and a calculator for it.

    Those with no mass, such as virtual sites, are fixed and get a mass of 1.
    """
    model = system.model
    positions, box = system._frame(positions, box)
    atoms = Atoms(numbers=model.elements, positions=positions * units.nm, pbc=model.periodic)
    if model.periodic and (box := model.box if box is None else box) is not None:
        atoms.cell = box * units.nm
    masses, constraints = model.table("masses")[1][:, 0], []
    if len(masses):
        atoms.set_masses(np.where(masses > 0, masses, 1))
    pairs, lengths = model.table("constraints")
    if len(pairs):
        constraints.append(FixBondLengths(pairs, tolerance=1e-10, bondlengths=lengths[:, 0] * units.nm))
    if not masses.all():
        constraints.append(FixAtoms(mask=masses == 0))
    atoms.set_constraint(constraints)
    atoms.calc = Calculator(system)
    return atoms
