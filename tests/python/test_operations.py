"""Trials, sweeps, minima, contacts, groups and poses, against sums over pairs."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA, STRETCHED, case, distances, gas, spring, spring_frames

import erg
from erg import Move


def near(value):
    return pytest.approx(value, rel=1e-5, abs=1e-3)


def stop(share):
    raise StopIteration


def test_a_random_walk_of_moves_insertions_and_deletions():
    atoms, random = gas(), np.random.default_rng(2)
    system, positions, present = atoms.system, atoms.positions.copy(), np.arange(8) < 6
    assert system.set_state(positions, present=range(6)) == near(atoms.energy(present=present))
    for _ in range(100):
        atom, after, remaining = int(random.integers(8)), positions.copy(), present.copy()
        after[atom] = atoms.positions[atom] + random.uniform(-0.03, 0.03, 3)
        if not present[atom]:
            change, remaining[atom] = system.trial_insert(atom, after[atom]), True
        elif random.random() < 0.3:
            change, remaining[atom] = system.trial_delete(atom), False
        else:
            change = system.trial(atom, after[atom])
        assert change == near(atoms.energy(after, remaining) - atoms.energy(positions, present))
        if random.random() < 0.5:
            system.commit()
            positions, present = after, remaining
    state = system.get_state()
    assert_array_equal(state.present, present)
    assert_allclose(state.positions[present], positions[present])
    assert state.box is None and state.energy == near(atoms.energy(positions, present)) == gas().system.set_state(state)


def test_many_candidates_and_widom():
    atoms = gas()
    system, at, pairs = atoms.system, atoms.positions, atoms.pairs()
    system.set_state(at, present=np.arange(8) < 7)
    changes = system.trials([Move.delete(2), Move.insert(7, at[7]), Move.atoms([0], at[[1]])])
    assert list(changes) == [near(-pairs[2, :7].sum()), near(pairs[7].sum()), np.inf]
    assert list(system.widom(7, at[[7, 0]])) == list(system.widom(7, at[[7, 0], None])) == [near(changes[1]), np.inf]
    system.commit(np.int64(1))
    assert system.get_state().energy == near(atoms.energy())


def test_many_candidates_as_they_lie_or_converted():
    atoms, random = gas(), np.random.default_rng(5)
    system = atoms.system
    system.set_state(atoms.positions)
    moves, want = [], []
    for form in (list, tuple, np.array, np.int32) * 5:
        chosen, moved = random.permutation(8)[: random.integers(1, 4)].tolist(), atoms.positions.copy()
        moved[chosen] += random.uniform(-0.02, 0.02, (len(chosen), 3))
        moves.append(Move.atoms(form(chosen), moved[chosen]))
        want.append(near(atoms.energy(moved) - atoms.energy()))
    assert list(system.trials(iter(moves))) == want
    assert list(system.trials([*moves, Move.atoms([0], atoms.positions[:1].tolist())])) == [*want, near(0)]
    with pytest.raises(IndexError, match="index 8"):
        system.trials([*moves, Move.atoms([8], atoms.positions[:1])])
    with pytest.raises(ValueError, match="shape"):
        system.trials([*moves, Move.atoms([0, 1], atoms.positions[:1])])


def test_a_batch_as_it_lies_or_converted():
    fluid = case("lj-fluid")
    positions, boxes = fluid.frames.positions, fluid.frames.boxes
    fluid.assert_energies(fluid.system.energies(positions, boxes))
    fluid.assert_energies(fluid.system.energies(positions[::-1], boxes[::-1])[::-1])
    fluid.assert_energies(fluid.system.energies(np.asfortranarray(positions), boxes.tolist()))
    with pytest.raises(ValueError, match="box"):
        fluid.system.energies(positions, np.concatenate([boxes, boxes]))


def test_a_move_of_more_atoms_than_the_quick_path_takes():
    atoms = gas(6)
    atoms.system.set_state(atoms.positions)
    for chosen in np.arange(216), list(range(216)), np.arange(216, dtype=np.int32):
        assert atoms.system.trial(chosen, 1.1 * atoms.positions) == near(
            atoms.energy(1.1 * atoms.positions) - atoms.energy()
        )


def test_box_moves():
    known = case("solute-rf-triclinic", precision="double")
    system, (first, second) = known.system, known.frames[:2]
    system.set_state(first)
    assert system.trial_box(second.boxes, second.positions) == near(known.totals[1] - known.totals[0])
    change = system.trial_box(1.01 * first.boxes)
    system.commit()
    assert_allclose(system.get_state().box, 1.01 * first.boxes)
    assert system.energy(system.get_state()) == near(known.totals[0] + change)


def test_mistakes_in_monte_carlo():
    system = gas().system
    with pytest.raises(erg.InputError, match="state"):
        system.trial(0, np.zeros(3))
    energy = system.set_state(gas().positions, present=[0, 1])
    for mistake, words in [
        (lambda: system.commit(), "trial"),
        (lambda: system.commit(-1), "whole number"),
        (lambda: system.trial([0, 1], np.zeros((1, 3))), r"\(2, 3\)"),
        (lambda: system.trial_insert(2, np.zeros((2, 3))), r"\(1, 3\)"),
        (lambda: system.trial_insert(2, None), "numbers"),
        (lambda: system.trial_delete(8), "0 to 7"),
        (lambda: system.set_state(np.full((8, 3), np.nan)), "not finite"),
        (lambda: system.sweep(-1, 300), "moves"),
        (lambda: system.sweep(1, 300, sead=1), "sead"),
        (lambda: system.sweep(1, 300, progress=True), "function"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            mistake()
    assert system.get_state().energy == energy


def test_sweeps():
    atoms = gas()
    system = atoms.system
    system.set_state(atoms.positions)
    first = system.sweep(1e3, 100, seed=2**64 - 1, fixed=[0, 3])
    state = system.get_state()
    assert first.moves == 1000 and 0 < first.accepted < 1000 and first.energy == near(atoms.energy(state.positions))
    assert list((state.positions == atoms.positions).all(axis=1)) == [k in (0, 3) for k in range(8)]
    stopped = system.sweep(1e12, 100, progress=stop)
    assert 1000 <= stopped.moves < 1e12 and stopped.energy == near(atoms.energy(system.get_state().positions))


def test_chains_of_an_ideal_gas_have_its_volume():
    model = erg.Model(4)
    model.add("nonbonded", values=np.zeros((4, 3)))
    model.set(method="cutoff_periodic", cutoff=0.3, box=[5, 5, 5])
    system, start = erg.System(model), np.random.default_rng(1).uniform(0, 5, (200, 4, 3))
    options, given = {"volume_interval": 2, "pressure": 1, "volume_step": 0.8}, start.copy()
    chains = system.sweep_chains(system.sweep_chains(given, 40, 300, **options), 60, 300, **options)
    assert_array_equal(given, start)
    assert (chains.moves == 100).all() and (chains.volumes_accepted > 0).all()
    mean = 5 * erg.GAS_CONSTANT * 300 / 0.0602214076  # (N + 1) kT / P, with a deviation of that over the root of N + 1
    assert np.linalg.det(chains.boxes).mean() == pytest.approx(mean, rel=4 / (5 * 200) ** 0.5)


def test_minima():
    system, frames = spring(), spring_frames(3)[0]
    minima = system.minimize(frames, tolerance=1e-3, frozen=[0])
    assert_array_equal(frames, spring_frames(3)[0])
    assert_allclose(minima.positions, [STRETCHED / 2] * 3, atol=1e-3)
    assert minima.converged.all() and (minima.energy < 1e-6).all() and (minima.rms_force < 1e-3).all()
    short = system.minimize(10 * STRETCHED, max_steps=2)
    assert short.positions.shape == (2, 3) and (short.steps, short.converged, short.status) == (2, False, erg.Status.OK)


def test_progress_can_stop_a_call_or_fail_it(peptide):
    frames = np.repeat(peptide.frames.positions, 5000, axis=0)
    minima = peptide.system.minimize(frames, progress=stop)
    assert minima.steps[0] > 0 and np.isfinite(minima.energy[0]) and not minima.converged[-1]
    with pytest.raises(ZeroDivisionError):
        peptide.system.minimize(frames, progress=lambda share: 1 / 0)
    with pytest.raises(RuntimeError, match="middle of a call"):
        peptide.system.minimize(frames, progress=lambda share: peptide.system.energy(frames[0]))
    other, heard = spring(), []
    peptide.system.minimize(frames[:4], progress=lambda share: heard.append((share, other.energy(STRETCHED))) or True)
    assert heard and all(0 <= share <= 1 and energy == near(3) for share, energy in heard)


def test_contacts():
    atoms = gas(8)
    system, at, r, pairs = atoms.system, atoms.positions, distances(atoms.positions), atoms.pairs()
    found, want = system.contacts(at, within=2.5, energies=True), np.triu(r < 2.5, 1)
    assert_array_equal(found.pairs, np.argwhere(want))
    assert_allclose(found.distances, r[want])
    assert_allclose(found.energies, pairs[want], atol=1e-6)
    parts = []
    assert len(system.contacts(at, within=2.5, each=parts.append).pairs) == 0 and len(parts) > 1
    assert_array_equal(np.concatenate([part.pairs for part in parts]), found.pairs)
    assert system.count_contacts(at, within=0.5, first=range(9), second="index 9 to 99") == (r[:9, 9:100] < 0.5).sum()
    assert_array_equal(system.contacts(at, above=5).pairs, np.argwhere(np.triu(pairs > 5)))
    assert system.contacts(at, within=0.01).pairs.shape == (0, 2)
    with pytest.raises(ZeroDivisionError):
        system.contacts(at, within=2.5, each=lambda part: 1 / 0)
    with pytest.raises(ValueError, match="not finite"):
        system.contacts(at * np.nan, within=1)


def test_groups_in_each_form():
    atoms = gas()
    frames = np.array([atoms.positions, 1.2 * atoms.positions])
    for by in [range(3), [3, 4, 5, 6]], ["index 0 to 2", "index 3 to 6"], np.array([0, 0, 0, 1, 1, 1, 1, -1]):
        split = atoms.system.groups(frames, by=by, atom_energies=True)
        assert split.pairs.tolist() == [[0, 0], [0, 1], [1, 1]] * 2 and list(split.frame) == [0, 0, 0, 1, 1, 1]
        for k, pairs in enumerate(map(atoms.pairs, frames)):
            want = [pairs[:3, :3].sum() / 2, pairs[:3, 3:7].sum(), pairs[3:7, 3:7].sum() / 2]
            assert_allclose(split.energies[split.frame == k], want, atol=1e-6)
            assert_allclose(split.atom_energies[k], pairs.sum(axis=0) / 2, atol=1e-6)
            assert (split.total[k], split.remainder[k]) == (near(pairs.sum() / 2), near(pairs[7].sum()))
        assert_allclose(split.parts["lj"] + split.parts["coulomb"], split.energies)
    assert atoms.system.groups(frames[0], atom_energies=True).atom_energies.shape == (8,)
    with pytest.raises(ValueError, match="atom 2 is in both"):
        atoms.system.groups(frames, by=[[1, 2], [2, 3]])


def test_more_pairs_of_groups_than_were_expected():
    atoms = gas(7)
    split = atoms.system.groups(atoms.positions, by="molecule")
    between = split.pairs[:, 0] != split.pairs[:, 1]
    assert_allclose(split.energies[between], atoms.pairs()[np.triu_indices(343, 1)], atol=1e-6)


def test_groups_by_residue(named):
    system, positions = named
    split = system.groups(positions, by="residue")
    want = json.loads((DATA / "ala2-vacuum/expected.json").read_text())["amber"]["unconstrained"]["total"]
    assert len(split.pairs) == 6 and split.energies.sum() + split.remainder == near(want)


def test_poses_and_binding(tmp_path):
    atoms = gas()
    system, frames = atoms.system, np.repeat(atoms.positions[None], 3, axis=0)
    frames[:, 6:] += np.array([0, 0.1, 0.2])[:, None, None]
    with pytest.raises(ValueError, match=r"set_ligand\(\)"):
        system.score(frames[:, 6:])
    system.set_ligand("index 6 7")
    assert system.set_receptor(frames[0]) == near(atoms.energy(present=slice(6)))
    scores, binding = system.score(frames[:, 6:], forces=True), system.binding_energies(frames)
    want = [atoms.pairs(frame)[:6, 6:].sum() for frame in frames]
    assert_allclose([scores.interaction, binding.interaction, sum(binding.terms.values())], [want] * 3, atol=1e-6)
    assert_allclose(scores.internal, atoms.pairs()[6, 7], atol=1e-6)
    assert_allclose(scores.forces, system.evaluate(frames, forces=True).forces[:, 6:], atol=1e-5)
    assert system.score(frames[1, 6:]).interaction == scores.interaction[1]
    (tmp_path / "pose.xyz").write_text("2\n\n" + "".join(f"Ar {x} {y} {z}\n" for x, y, z in 10 * frames[2, 6:]))
    assert list(system.score(tmp_path / "pose.xyz").interaction) == [near(want[2])]
    with pytest.raises(ValueError, match=r"poses must have shape \(2, 3\)"):
        system.score(frames)
