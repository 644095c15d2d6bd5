"""The calculator, against OpenMM and finite differences, and under ASE's optimisers and dynamics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import DATA, STRETCHED, assert_forces, case, spring

import erg

ase = pytest.importorskip("ase")
from ase import units  # noqa: E402
from ase.build import bulk  # noqa: E402
from ase.calculators.calculator import CalculationFailed, CalculatorSetupError  # noqa: E402
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress  # noqa: E402
from ase.calculators.lj import LennardJones  # noqa: E402
from ase.filters import FrechetCellFilter  # noqa: E402
from ase.md.verlet import VelocityVerlet  # noqa: E402
from ase.optimize import BFGS, FIRE, LBFGS  # noqa: E402

from erg.ase import Calculator, to_atoms  # noqa: E402

EV = 96.4853  # kJ/mol, to fewer digits than any two versions of CODATA differ in
SIGMA, EPSILON, CUTOFF = 3.4, 0.0104, 5.0  # Å and eV


def free_atoms(known, frame=0):
    """Without constraints, which would adjust the forces."""
    atoms = to_atoms(known.system, known.frames[frame])
    atoms.set_constraint()
    return atoms


@pytest.mark.filterwarnings("ignore:the system has .* constraints")
@pytest.mark.parametrize("name", ["ala2-obc", "solute-rf-triclinic", "octahedron-pme"])
def test_any_orientation_matches_openmm(name):
    known = case(name, precision="double")
    atoms, turn = free_atoms(known), np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    turn *= np.linalg.det(turn)
    atoms.positions, atoms.cell = atoms.positions @ turn, atoms.cell.array @ turn
    assert atoms.get_potential_energy() * EV == pytest.approx(known.totals[0], rel=1e-6)
    assert_forces(atoms.get_forces() * units.nm * units.mol / units.kJ, known.forces @ turn, "double")


def argon(seed=None):
    """32 atoms. With a seed they are shaken, in a cell that is sheared, turned, unreduced and left-handed."""
    atoms, model = bulk("Ar", "fcc", a=5.3, cubic=True).repeat(2), erg.Model(32)
    model.add("nonbonded", values=[[0, SIGMA / 10, EPSILON * units.mol / units.kJ]] * 32)
    model.set(method="cutoff_periodic", cutoff=CUTOFF / 10, dispersion_correction=False)
    atoms.calc = Calculator(model, precision="double")
    if seed is not None:
        atoms.rattle(0.1, seed)
        strain = np.random.default_rng(seed).uniform(-0.02, 0.02, (3, 3))
        atoms.set_cell(atoms.cell @ (np.eye(3) + strain), scale_atoms=True)
        atoms.rotate(40, (1, 2, 3), rotate_cell=True)
        a, b, c = atoms.cell
        atoms.cell = [a, b + 2 * a, b - c]
    return atoms


@pytest.mark.parametrize("seed", [1, 2])
def test_forces_and_stress_match_ases_own_lennard_jones(seed):
    atoms = argon(seed)
    twin = atoms.copy()
    twin.calc = LennardJones(sigma=SIGMA, epsilon=EPSILON, rc=CUTOFF)
    assert_allclose(atoms.get_forces(), twin.get_forces(), atol=1e-9)
    assert_allclose(atoms.get_stress(), twin.get_stress(), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:the system has .* constraints")
def test_forces_and_stress_with_pme_match_finite_differences():
    atoms = free_atoms(case("octahedron-pme", precision="double"))
    atoms.rotate(70, (3, 1, 2), rotate_cell=True)
    assert_allclose(atoms.get_forces()[:2], calculate_numerical_forces(atoms, 1e-4, iatoms=[0, 1]), atol=1e-4)
    assert_allclose(atoms.get_stress(), calculate_numerical_stress(atoms, 1e-7), atol=1e-6)


@pytest.mark.parametrize("optimiser", [BFGS, LBFGS, FIRE])
def test_optimisers_find_the_minimum_of_a_tetrahedron(optimiser):
    model = erg.Model(4)
    model.add("nonbonded", values=[[0, 0.1, EV]] * 4)
    atoms = ase.Atoms("Ar4", [[0, 0, 0], [1.2, 0, 0], [0.5, 1.1, 0], [0.6, 0.3, 1]], calculator=Calculator(model))
    assert optimiser(atoms, logfile=None).run(fmax=1e-3, steps=300)
    assert atoms.get_potential_energy() == pytest.approx(-6, abs=1e-4)


def test_a_cell_filter_finds_the_lattice_constant():
    """Only the 12 nearest neighbours are within the cutoff, so they come to lie at the minimum of a pair."""
    atoms = argon()
    atoms.set_cell(atoms.cell @ [[1, 0.02, 0], [0, 1.03, 0.01], [0, 0, 0.99]], scale_atoms=True)
    atoms.rotate(40, (1, 2, 3), rotate_cell=True)
    assert BFGS(FrechetCellFilter(atoms), logfile=None).run(fmax=1e-5, steps=200)
    assert_allclose(atoms.cell.cellpar(), [2 * 2 ** (1 / 2 + 1 / 6) * SIGMA] * 3 + [90] * 3, rtol=1e-4)
    assert atoms.get_potential_energy() == pytest.approx(-6 * 32 * EPSILON, rel=1e-5)


def drift(atoms, step_fs, steps):
    """The range of the total energy, as a share of the kinetic energy's."""
    atoms.set_momenta(
        np.random.default_rng(1).normal(size=(len(atoms), 3)) * np.sqrt(atoms.get_masses() * units.kB * 300)[:, None]
    )
    energies = [
        (atoms.get_total_energy(), atoms.get_kinetic_energy())
        for _ in VelocityVerlet(atoms, step_fs * units.fs).irun(steps)
    ]
    total, kinetic = np.ptp(energies, axis=0)
    return total / kinetic


def test_dynamics_conserves_energy_to_second_order(named):
    coarse, fine = (drift(to_atoms(*named), step, round(60 / step)) for step in (0.4, 0.2))
    assert fine < 0.005 and coarse / fine == pytest.approx(4, rel=0.2)


def test_dynamics_keeps_the_constraints(peptide):
    atoms = to_atoms(peptide.system, peptide.frames[0])
    pairs, lengths = peptide.system.model.table("constraints")
    assert len(pairs) == 12 and drift(atoms, 1, 20) < 0.05
    assert_allclose([atoms.get_distance(*pair) for pair in pairs], 10 * lengths[:, 0], rtol=1e-8)
    with pytest.warns(UserWarning, match="12 constraints"):
        free_atoms(peptide).get_forces()


def test_virtual_sites_do_not_move():
    system = erg.System(DATA / "awkward/four-site.xml")
    atoms = to_atoms(system, system.read(DATA / "awkward/stale-sites.rst7")[0])
    sites = system.model.table("masses")[1][:, 0] == 0
    before = atoms.positions.copy()
    VelocityVerlet(atoms, units.fs).run(2)
    assert np.isfinite(atoms.positions).all() and list((atoms.positions == before).all(axis=1)) == list(sites)


def test_a_change_of_the_system_is_noticed_and_pickled():
    system = spring()
    atoms = to_atoms(system, STRETCHED)
    assert atoms.get_potential_energy() * EV == pytest.approx(3)
    system.set_parameter("k", 5)
    assert atoms.get_potential_energy() * EV == pytest.approx(5)
    twin = pickle.loads(pickle.dumps(atoms))
    twin.positions[1, 0] = 30
    assert twin.get_potential_energy() * EV == pytest.approx(20)


def test_a_trajectory_can_be_written(tmp_path):
    atoms = argon(1)
    BFGS(atoms, logfile=None, trajectory=str(tmp_path / "run.traj")).run(steps=1)
    assert ase.io.read(tmp_path / "run.traj").get_potential_energy() == atoms.get_potential_energy()


def test_atoms_that_do_not_fit(named):
    def changed(change):
        atoms = to_atoms(*named)
        change(atoms)
        return atoms.get_potential_energy

    with pytest.raises(CalculatorSetupError, match="21 atoms, but the system has 22"):
        changed(lambda atoms: atoms.pop())()
    with pytest.raises(CalculatorSetupError, match="not periodic"):
        changed(lambda atoms: atoms.set_pbc(True))()
    with pytest.raises(CalculatorSetupError, match="atom 1 is H, but the system's is ACE1:CH3"):
        changed(lambda atoms: atoms.set_atomic_numbers(np.sort(atoms.numbers)))()
    with pytest.raises(CalculationFailed, match=r"ACE1:O and NME3:N are 0 Å"):
        changed(lambda atoms: np.copyto(atoms.positions[16], atoms.positions[5]))()
    with pytest.raises(NotImplementedError, match="no stress"):
        to_atoms(*named).get_stress()
