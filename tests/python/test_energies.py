"""Energies, forces, terms, virials, parameters and states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import COULOMB, STRETCHED, assert_forces, case, gas, spring, spring_frames

import erg


@pytest.mark.parametrize("precision", ["mixed", "double"])
@pytest.mark.parametrize("name", ["ala2-obc", "ala2-pme", "solute-rf-triclinic", "tip5p"])
def test_energies_and_forces_match_openmm(name, precision):
    known = case(name, precision=precision)
    system, first = known.system, known.frames[0]
    batch = system.evaluate(known.frames, forces=True, terms=True)
    known.assert_energies(batch.energy)
    assert_forces(batch.forces[0], known.forces, precision)
    assert_allclose(sum(batch.terms.values()), batch.energy, rtol=1e-12)
    energy, forces = system.energy_and_forces(first.positions, first.boxes)
    assert energy == system.energy(first.positions, first.boxes) == system.energy(first) == batch.energy[0]
    assert_array_equal(forces, batch.forces[0])
    assert_array_equal(system.forces(first), forces)


def test_a_lone_frame_has_no_axis_for_frames(peptide):
    answer = peptide.system.evaluate(peptide.frames[1], forces=True, virial=True, terms=True)
    assert isinstance(answer.energy, float) and answer.status == erg.Status.OK and answer.derivatives is None
    assert (answer.forces.shape, answer.virial.shape) == ((22, 3), (3, 3))
    assert answer.terms["bond"] == pytest.approx(peptide.expected[1]["terms"]["HarmonicBondForce"], abs=1e-3)
    assert peptide.system.energies(peptide.frames[1:2]).shape == (1,)
    assert peptide.system.evaluate(peptide.frames[:0], forces=True).forces.shape == (0, 22, 3)


def test_forces_and_virial_of_a_spring():
    system, out = spring(), np.empty((2, 3))
    assert system.energy_and_forces(STRETCHED, out=out)[1] is out
    assert_allclose(out, [[6, 0, 0], [-6, 0, 0]], atol=1e-7)
    assert_allclose(system.evaluate(STRETCHED, virial=True).virial, np.diag([-12, 0, 0]), atol=1e-7)


def test_a_clash_is_a_status():
    atoms = gas()
    frames = np.repeat(atoms.positions[None], 3, axis=0)
    frames[1, 5], frames[2, 0, 0] = frames[1, 2], np.nan
    answer = atoms.system.evaluate(frames)
    assert list(answer.status) == [erg.Status.OK, erg.Status.CLASH, erg.Status.INVALID]
    assert_allclose(answer.energy, [atoms.energy(), np.inf, np.nan])
    assert atoms.system.energy(frames[1]) == np.inf
    assert atoms.system.worst_pair(frames[1]) == (2, 5, 0) and atoms.system.worst_pair(frames[0]) is None
    with pytest.raises(ValueError, match="clash"):
        atoms.system.forces(frames[1])


def test_parameters_and_derivatives_match_openmm():
    known = case("custom/factory-pme-exact", precision="double")
    states = [frame["parameters"] for frame in known.expected]
    answer = known.system.evaluate(known.frames, parameters=states, derivatives=True)
    known.assert_energies(answer.energy)
    known.assert_energies(known.system.matrix(known.frames, states).diagonal())
    for index, frame in enumerate(known.expected):
        assert frame["derivatives"]
        for name, want in frame["derivatives"].items():
            assert answer.derivatives[name][index] == pytest.approx(want["value"], abs=1e-3)
    known.system.set_parameters(states[1])
    known.assert_energies(known.system.energy(known.frames[1]), 1)


def test_each_way_to_give_parameters():
    system, (frames, energies) = spring(), spring_frames(2)
    for given in {"k": [1, 2]}, [{"k": 1}, {"k": 2}], [[1], [2]], [1, 2]:
        assert_allclose(system.energies(frames, parameters=given), energies / 3 * [1, 2])
        assert_allclose(system.matrix(frames, given), np.outer(energies / 3, [1, 2]))
    assert_allclose(system.energies(frames, parameters={"k": 6}), 2 * energies)
    system.set_parameter("k", 5)
    assert_allclose(system.matrix(STRETCHED, [{}, {"k": 1}]), [5, 1])
    assert system.matrix(frames, {"k": []}).shape == (2, 0)
    assert (system.parameters, system.model.parameters) == ({"k": 5}, {"k": 3})


def test_bad_parameters_change_nothing():
    system = spring()
    for call in (
        lambda: system.set_parameters(k=1, kk=2),
        lambda: system.matrix(STRETCHED, {"kk": [1]}),
        lambda: system.evaluate(STRETCHED, parameters=[{"kk": 1}]),
    ):
        with pytest.raises(erg.InputError, match=r"kk.* k"):
            call()
    with pytest.raises(erg.InputError):
        system.set_parameter("k", np.nan)
    with pytest.raises(ValueError, match="2 frames, but parameters for 3"):
        system.energies(spring_frames(2)[0], parameters={"k": [1, 2, 3]})
    with pytest.raises(TypeError):
        system.parameters["k"] = 1
    with pytest.raises(ValueError, match="no global parameters"):
        gas().system.energies(gas().positions, parameters=[1])
    assert system.parameters == {"k": 3} and system.energy(STRETCHED) == pytest.approx(3)


def test_changed_atoms():
    atoms = gas()
    atoms.system.set_atoms([4, 1], charge=[0.5, -0.5], epsilon=0)
    atoms.system.set_atoms(4, sigma=0.1)
    atoms.rows[[4, 1], 0], atoms.rows[[4, 1], 2], atoms.rows[4, 1] = [0.5, -0.5], 0, 0.1
    with pytest.raises(erg.InputError, match="epsilon"):
        atoms.system.set_atoms(0, epsilon=-1)
    assert_array_equal(atoms.system.nonbonded, atoms.rows)
    assert atoms.system.energy(atoms.positions) == pytest.approx(atoms.energy())


def test_each_way_to_give_a_box():
    model = erg.Model(2)
    model.add("nonbonded", values=[[1, 0, 0], [1, 0, 0]])
    model.set(method="cutoff_periodic", cutoff=1, rf_dielectric=1, box=[2.25, 3, 3])
    system = erg.System(model, precision="double")

    def want(side):
        return COULOMB * (1 / (side - 2) - 1)

    assert system.energy(STRETCHED) == pytest.approx(want(2.25))
    for box in [2.5, 3, 3], np.diag([2.5, 3, 3]), np.diag([2.5, 3, 3])[None], np.array([2.5, 3, 3]):
        assert system.energy(STRETCHED, box) == pytest.approx(want(2.5))
        assert_allclose(system.energies([STRETCHED] * 3, box), [want(2.5)] * 3)
    assert_allclose(system.energies([STRETCHED] * 2, [[2.5, 3, 3], [2.4, 3, 3]]), [want(2.5), want(2.4)])
    with pytest.raises(ValueError, match="may be one box or their lengths"):
        system.energies([STRETCHED] * 3, [[2.5, 3, 3], [2.4, 3, 3], [2.3, 3, 3]])
    with pytest.raises(ValueError, match="three vectors"):
        system.energy(STRETCHED, [2.5, 3, 3, 90, 90, 90])
    with pytest.raises(erg.InputError, match="too small for the cutoff") as caught:
        system.energy(STRETCHED, np.eye(3))
    assert caught.value.code == "box"
