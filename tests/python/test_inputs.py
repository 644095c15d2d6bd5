"""Whatever a user may pass for an array."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA, STRETCHED, assert_forces, case, gas, read_text, spring

import erg

FORMS = {
    "list": np.ndarray.tolist,
    "rows": tuple,
    "float32": lambda array: array.astype(np.float32),
    "integers": lambda array: array.astype(int),
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "big-endian": lambda array: array.astype(">f8"),
    "unaligned": lambda array: np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape),
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "batch of one": lambda array: array[None],
    "masked": np.ma.array,
    "memoryview": memoryview,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array(form):
    system, positions = spring(), FORMS[form](np.array([[1.0, 2, 3], [4, 6, 3]]))
    assert system.energy(positions) == pytest.approx(48)
    assert_allclose(system.energies(positions), 48)
    assert_allclose(system.forces(positions)[0], [14.4, 19.2, 0], atol=1e-7)
    system.set_state(STRETCHED)
    assert system.trial([0, 1], positions) == pytest.approx(45)


@pytest.mark.parametrize(
    ("positions", "error", "words"),
    [
        (np.zeros((3, 3)), ValueError, r"\(2, 3\).*\(3, 3\)"),
        (np.zeros((3, 2)), ValueError, r"\(2, 3\).*\(3, 2\)"),
        (np.zeros(6), ValueError, r"\(2, 3\).*\(6,\)"),
        (np.zeros((4, 2, 3)), ValueError, r"not 4; energies\(\)"),
        ([[0, 0, 0], [1, 0]], ValueError, "differ in length"),
        (np.zeros((2, 3), complex), TypeError, "real numbers"),
        ([["0"] * 3] * 2, TypeError, "real numbers"),
        (None, TypeError, "must be numbers"),
        (SimpleNamespace(unit="angstrom"), TypeError, "units that erg cannot convert"),
        ("missing.pdb", erg.FileError, "missing.pdb: cannot open"),
    ],
)
def test_bad_positions_are_named(positions, error, words):
    with pytest.raises(error, match=words):
        spring().energy(positions)


def test_a_masked_coordinate_is_invalid():
    assert np.isnan(spring().energy(np.ma.masked_equal(STRETCHED, 2)))


@pytest.mark.parametrize("out", [np.empty((3, 3)), np.empty((2, 3), np.float32), np.broadcast_to(0.0, (2, 3)), [0] * 6])
def test_forces_are_never_written_to_a_copy(out):
    with pytest.raises(ValueError, match="`out` must be"):
        spring().energy_and_forces(STRETCHED, out=out)


def test_each_way_to_choose_atoms():
    atoms = gas()
    atoms.system.set_state(atoms.positions)
    moved = atoms.positions.copy()
    moved[[1, 2]] += 0.03
    arrays = [np.array([1, 2], kind) for kind in (np.int64, np.int32, np.uint8)]
    mask = np.isin(range(8), [1, 2])
    for chosen in *arrays, [1, 2], (1, 2), {2, 1}, range(1, 3), list(arrays[0]), mask, mask.tolist(), "index 1 2":
        assert atoms.system.trial(chosen, moved[1:3]) == pytest.approx(atoms.energy(moved) - atoms.energy())
    for chosen in [1, 8], [1, -1], np.array([1, -1]), np.array([1, 2**32 + 2]), [1, 2**32 + 2], [1.0, 2.0], mask[:7]:
        with pytest.raises((ValueError, IndexError, TypeError), match=r"out of range|integers|mask"):
            atoms.system.trial(chosen, moved[1:3])


def test_files_and_trajectories_bring_their_boxes():
    known = case("solute-rf-triclinic")
    system, frames = known.system, known.frames
    grown = erg.Frames(frames.positions, 1.01 * frames.boxes)
    want = system.energies(grown.positions, grown.boxes)
    assert abs(want - known.totals).min() > 0.1
    unmoved = system.sweep_chains(grown, 0, 300)
    for given in (
        grown,
        list(grown),
        iter(grown),
        unmoved,
        SimpleNamespace(xyz=grown.positions, unitcell_vectors=grown.boxes),
    ):
        assert_allclose(system.energies(given), want, atol=0.05)
    known.assert_energies(system.energies(known.folder / "frames.xyz.gz"))
    known.assert_energies(system.energies(grown, frames.boxes))
    minimum = system.minimize(grown[0], max_steps=3)
    assert system.energy(minimum) == pytest.approx(minimum.energy, abs=0.05)
    with pytest.raises(ValueError, match="no boxes"):
        system.energies(SimpleNamespace(xyz=grown.positions, unitcell_vectors=None))


def test_quantities_are_converted():
    openmm = pytest.importorskip("openmm")
    unit, system = openmm.unit, spring()
    vectors = [openmm.Vec3(0, 0, 0), openmm.Vec3(20, 0, 0)]
    for positions in (
        10 * STRETCHED * unit.angstrom,
        vectors * unit.angstrom,
        [vector * unit.angstrom for vector in vectors],
        [[0, 0, 0], [20 * unit.angstrom, 0, 0]],
        [STRETCHED[0], unit.Quantity(10 * STRETCHED[1], unit.angstrom)],
    ):
        assert system.energy(positions) == pytest.approx(3)
    with pytest.raises(TypeError, match="positions must be convertible to nm"):
        system.energy(STRETCHED * unit.kelvin)
    system.set_parameter("k", 1 * unit.kilocalorie_per_mole / unit.angstrom**2)
    assert system.energy(STRETCHED) == pytest.approx(418.4)
    atoms = gas().system
    atoms.set_atoms(0, 0.5 * unit.elementary_charge, 3 * unit.angstrom, 1 * unit.kilocalorie_per_mole)
    assert_allclose(atoms.nonbonded[0], [0.5, 0.3, 4.184])
    options = {"cutoff": 12 * unit.angstrom, "salt": 150 * unit.millimolar, "method": "cutoff", "implicit": "OBC2"}
    about = erg.Model.read(DATA / "ala2-obc/system.prmtop.gz", **options).describe()
    assert (about["cutoff"], about["salt"]) == pytest.approx((1.2, 0.15))


def test_quantities_of_pint_are_converted():
    registry = pytest.importorskip("pint").UnitRegistry()
    assert spring().energy(10 * STRETCHED * registry.angstrom) == pytest.approx(3)
    with pytest.raises(TypeError, match="convertible to nm"):
        spring().energy(STRETCHED * registry.kelvin)


def test_live_objects_of_openmm(tmp_path):
    openmm, app = pytest.importorskip("openmm"), pytest.importorskip("openmm.app")
    (tmp_path / "prmtop").write_text(read_text(DATA / "ala2-pme/system.prmtop.gz"))
    prmtop = app.AmberPrmtopFile(str(tmp_path / "prmtop"))
    live = prmtop.createSystem(nonbondedMethod=app.CutoffPeriodic)
    system = erg.System(live, names=prmtop.topology, precision="double")
    context = openmm.Context(live, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference"))
    frame = system.read(DATA / "ala2-pme/frames.xyz.gz")[1]
    context.setPositions(frame.positions)
    context.setPeriodicBoxVectors(*(1.01 * frame.boxes))
    state = context.getState(getPositions=True, getEnergy=True, getForces=True)
    energy, forces = system.energy_and_forces(state)
    assert energy == pytest.approx(state.getPotentialEnergy()._value, rel=1e-8)
    assert energy == system.energy(state.getPositions(), state.getPeriodicBoxVectors())
    assert system.energies([state, state]).tolist() == [energy, energy]
    with pytest.raises(TypeError, match="text of an XML file"):
        erg.System(openmm.XmlSerializer.serialize(live))
    assert_forces(forces, state.getForces(asNumpy=True)._value, "double")
    assert list(system.select("resname ALA and name CA")) == [8] and len(system.select("water")) == 2247
    live.addForce(openmm.DrudeForce())
    with pytest.raises(erg.UnsupportedError, match=r"^the openmm.System: .*DrudeForce"):
        erg.System(live)


def test_live_objects_of_mdtraj(tmp_path):
    mdtraj, known = pytest.importorskip("mdtraj"), case("ala2-pme")
    (tmp_path / "a.prmtop").write_text(read_text(known.folder / "system.prmtop.gz"))
    trajectory = mdtraj.Trajectory(known.frames.positions, mdtraj.load_prmtop(tmp_path / "a.prmtop"))
    trajectory.unitcell_vectors = known.frames.boxes
    system = erg.System(known.folder / "system.xml.gz", names=trajectory.topology)
    known.assert_energies(system.energies(trajectory))
    known.assert_energies(system.energies(trajectory.xyz, trajectory.unitcell_lengths))
    known.assert_energies(system.energy(trajectory[2]), 2)
    assert_array_equal(system.select("water and name O"), trajectory.topology.select("water and name O"))


def test_nothing_optional_is_imported():
    script = (
        f"import erg, sys; erg.System('{DATA}/ala2-obc/system.xml.gz').energy([[0.0] * 3] * 22); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "erg" in modules and not {"openmm", "ase"} & set(modules)


def test_an_object_whose_positions_have_unknown_units_is_refused():
    atoms = gas()
    atoms.system.set_ligand([7])
    atoms.system.set_receptor(atoms.positions)
    x, y, z = 10 * atoms.positions[7]
    with pytest.raises(TypeError, match="give its positions, in nm"):
        atoms.system.score(SimpleNamespace(positions=[[x, y, z]]))
