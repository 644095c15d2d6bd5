"""Ctrl-C, threads, fork, pickles and leaks."""

import copy
import ctypes
import gc
import gzip
import json
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA, STRETCHED, case, ctrl_c_after, frozen, gas, spring, spring_frames

import erg

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")

CALLS = {
    "energy": lambda system, at: system.energy(at),
    "evaluate": lambda system, at: system.energies([at] * 1000)[-1],
    "result": lambda system, at: system.submit(at).result().energy,
    "set_state": lambda system, at: system.set_state(at, present=range(7)),
    "trial": lambda system, at: system.trial(0, at[0] + 0.01),
    "widom": lambda system, at: system.widom(7, at[7]),
    "sweep": lambda system, at: system.sweep(1, 1e-9, translation=1e-12).energy,
    "sweep_chains": lambda system, at: system.sweep_chains(at, 10, 300).energy,
    "minimize": lambda system, at: system.minimize(at).energy,
    "contacts": lambda system, at: system.contacts(at, within=1).distances.sum(),
    "groups": lambda system, at: system.groups(at, by="molecule").total,
    "score": lambda system, at: system.score(at[7]).interaction,
    "binding": lambda system, at: system.binding_energies(at).interaction,
    "open": lambda system, at: erg.System(system.model).energy(at),
}


def prepared_gas():
    atoms = gas()
    atoms.system.set_state(atoms.positions, present=range(7))
    atoms.system.set_ligand([7])
    atoms.system.set_receptor(atoms.positions)
    return atoms


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_ends_a_call_that_would_never_end(name, daemon):
    atoms = prepared_gas()
    want = CALLS[name](atoms.system, atoms.positions)
    with frozen(daemon), pytest.raises(KeyboardInterrupt), ctrl_c_after(0.02):
        CALLS[name](atoms.system, atoms.positions)
    assert CALLS[name](atoms.system, atoms.positions) == pytest.approx(want)


def test_ctrl_c_ends_a_wait_whose_answers_keep_coming():
    system, (frames, energies) = spring(), spring_frames(2_000_000)
    pending = system.submit(frames, parameters={"k": np.arange(len(frames))}, derivatives=True)
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.002):
        pending.result()
    system.cancel()
    done = pending.frames_done
    assert done < len(frames)
    assert_allclose(pending.partial().energy, energies[:done] / 3 * np.arange(done), atol=1e-7)


def test_a_real_sigint_ends_a_long_sweep():
    script = f"""
import erg, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job inherits it ignored.
system = erg.System("{DATA}/lj-fluid/system.xml.gz")
system.set_state(system.read("{DATA}/lj-fluid/frames.xyz.gz")[0])
try:
    print(flush=True)
    system.sweep(1e15, 100)
except KeyboardInterrupt:
    state = system.get_state()
    print(state.energy / system.energy(state))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.1)
        child.send_signal(signal.SIGINT)
        assert float(child.stdout.read()) == pytest.approx(1, abs=1e-4)


def test_ctrl_c_ends_a_read_from_a_silent_pipe():
    inlet, outlet = os.pipe()
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.02):
        erg.Reader(f"/dev/fd/{inlet}", 2).read()
    os.close(inlet)
    os.close(outlet)


def test_ctrl_c_at_any_moment_leaves_the_system_consistent():
    system, (frames, energies), random = spring(), spring_frames(50), np.random.default_rng(1)
    for delay in random.uniform(1e-5, 1e-3, 400):
        submitted = []
        with pytest.raises(KeyboardInterrupt), ctrl_c_after(60):
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                system.set_parameter("k", system.parameters["k"] % 7 + 1)
                submitted = [system.submit(frames), system.submit(frames)]
                submitted[1].result()
                submitted = []
        k = system.parameters["k"]
        for pending in [*submitted, system.submit(frames)]:
            assert_allclose(pending.result().energy, energies * k / 3)
        assert system.energy(STRETCHED) == pytest.approx(k)


def test_other_threads_run_while_a_call_waits(daemon):
    system = spring()
    with ThreadPoolExecutor(1) as pool:
        with frozen(daemon):
            waiting = pool.submit(system.energy, STRETCHED)
            time.sleep(0.05)
            with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.02):
                system.energy(STRETCHED)  # It waits for its turn.
            assert not waiting.done()
        assert waiting.result() == pytest.approx(3)


def test_threads_share_a_system():
    atoms = prepared_gas()
    calls = [CALLS[name] for name in ("energy", "trial", "widom", "minimize", "contacts", "groups", "score")]
    want = [call(atoms.system, atoms.positions) for call in calls]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda call: call(atoms.system, atoms.positions), calls * 100)) == want * 100


def test_closing_under_another_thread():
    system, started = spring(), threading.Event()

    def work():
        while system.energy(STRETCHED) == pytest.approx(3):
            started.set()

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        started.wait()
        system.close()
        assert "closed" in str(working.exception())


def test_python_can_exit_while_a_thread_is_in_a_call():
    script = f"""
import ctypes, threading, erg
libc = ctypes.CDLL(None)
libc["__cxa_atexit"](libc.usleep, 100000, None)  # Progress then comes after the interpreter has gone.
system, started = erg.System("{DATA}/ala2-obc/system.xml.gz"), threading.Event()
frames = system.read("{DATA}/ala2-obc/frames.xyz.gz").positions.repeat(9999, axis=0)
options = {{"progress": lambda share: started.set()}}
threading.Thread(target=system.minimize, args=[frames], kwargs=options, daemon=True).start()
started.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def in_child(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def test_a_child_uses_what_it_inherits_but_not_the_requests():
    atoms = prepared_gas()
    pending, reader = atoms.system.submit(atoms.positions), erg.Reader(DATA / "ala2-obc/frames.xyz.gz", 22)

    def work():
        assert atoms.system.energy(atoms.positions) == pytest.approx(atoms.energy())
        assert atoms.system.trial_insert(7, atoms.positions[7]) == pytest.approx(atoms.pairs()[7].sum())
        with pytest.raises(erg.CancelledError, match="process that submitted"):
            pending.result()
        with pytest.raises(RuntimeError, match="reader of its own"):
            next(reader)

    child = in_child(work)
    child.join()
    assert child.exitcode == 0 and pending.result().energy == pytest.approx(atoms.energy()) and len(reader.read()) == 4


def test_a_fork_in_the_middle_of_another_threads_call(daemon):
    system = spring()
    system.set_parameter("k", 5)

    def work():
        assert system.energy(STRETCHED) == pytest.approx(5)

    with ThreadPoolExecutor(1) as pool, frozen(daemon):
        waiting = pool.submit(system.energy, STRETCHED)
        time.sleep(0.05)
        child = in_child(work)
    child.join()
    assert child.exitcode == 0 and waiting.result() == pytest.approx(5)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_gets_the_same_bits_and_the_errors(method, peptide):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert_array_equal(pool.map(peptide.system.energy, peptide.frames), peptide.system.energies(peptide.frames))
        with pytest.raises(erg.InputError, match="no_such"):
            pool.apply(peptide.system.set_parameter, ("no_such", 1))


def test_a_pickle_needs_no_file_and_keeps_the_parameters(tmp_path):
    known = case("custom/factory-restraints", precision="double")
    path = shutil.copy(known.folder / "system.xml.gz", tmp_path)
    system = erg.System(path, precision="double")
    system.set_parameters(known.expected[1]["parameters"])
    Path(path).unlink()
    twin = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(system))))
    known.assert_energies(twin.energy(known.frames[1]), 1)
    assert twin.energy(known.frames[1]) == system.energy(known.frames[1]) and twin.parameters == system.parameters


def test_a_stored_pickle_opens_whole():
    peptide, restrained = pickle.loads(gzip.decompress((DATA / "stored/format-1.pickle.gz").read_bytes()))
    known = case("ala2-obc")
    amber = json.loads((known.folder / "expected.json").read_text())["amber"]
    assert peptide.energy(known.frames[0]) == pytest.approx(amber["unconstrained"]["total"], abs=1e-3)
    assert len(peptide.model.select("resname ALA")) == 10
    known = case("custom/factory-restraints", precision="double")
    known.assert_energies(restrained.energy(known.frames[1]), 1)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda system: pickle.loads(pickle.dumps(system))])
def test_a_copy_keeps_atoms_state_and_receptor_and_is_its_own(clone):
    atoms = prepared_gas()
    atoms.system.set_atoms(1, charge=1)
    atoms.rows[1, 0] = 1
    atoms.system.trial_delete(3)
    atoms.system.commit()
    twin = clone(clone(atoms.system))
    atoms.system.set_atoms(1, charge=0)
    atoms.system.close()
    assert twin.energy(atoms.positions) == pytest.approx(atoms.energy())
    assert twin.score(atoms.positions[7]).interaction == pytest.approx(atoms.pairs()[7].sum())
    assert twin.get_state().energy == pytest.approx(atoms.energy(present=[0, 1, 2, 4, 5, 6]))
    with pytest.raises(ValueError, match="closed"):
        clone(atoms.system)


def test_unpickling_needs_no_daemon(monkeypatch, tmp_path):
    packed = pickle.dumps(spring())
    with monkeypatch.context() as patch:
        patch.setenv("ERG_SOCKET", str(tmp_path / "nobody"))
        system = pickle.loads(packed)
        with pytest.raises(erg.DaemonError, match="nobody"):
            system.energy(STRETCHED)
    assert system.energy(STRETCHED) == pytest.approx(3)


class HeapInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ["a", "b", "c", "d", "mapped", "e", "f", "in_use", "g", "h"]]


def held():
    """Python's blocks, malloc's bytes and descriptors."""
    gc.collect()
    sys._clear_type_cache()
    info = ctypes.CFUNCTYPE(HeapInfo)(("mallinfo2", ctypes.CDLL(None)))()
    return np.array([sys.getallocatedblocks(), info.in_use + info.mapped, len(list(Path("/proc/self/fd").iterdir()))])


def test_calls_leak_nothing():
    atoms, rounds = prepared_gas(), 200
    system, at = atoms.system, atoms.positions

    def work():
        for name in CALLS.keys() - {"open", "evaluate"}:
            CALLS[name](system, at.copy())
        system.energy_and_forces(at.tolist(), np.eye(3))
        system.trial(np.array([0]), at[:1])
        system.commit()
        pickle.loads(pickle.dumps(system)).model.describe()
        for mistake in system.commit, lambda: system.energy(at[1:]), lambda: system.minimize(at, progress=ord):
            try:
                mistake()
            except (ValueError, TypeError):
                continue
            raise AssertionError

    for _ in range(50):
        work()
    before, references = held(), sys.getrefcount(at)
    for _ in range(rounds):
        work()
    assert list(held() - before < [rounds / 2, 24 * rounds, 1]) == [True] * 3, held() - before
    assert sys.getrefcount(at) == references


def test_a_system_that_is_dropped_frees_its_handles():
    client = erg.Client()

    def await_handles(count):
        deadline = time.monotonic() + 30
        while client.status()["handles"] != count:
            assert time.monotonic() < deadline
            time.sleep(0.002)

    descriptors = held()[2]
    await_handles(0)
    gc.disable()
    try:
        atoms = prepared_gas()
        atoms.system.submit(atoms.positions).result()
        await_handles(3)
        del atoms
        await_handles(0)
    finally:
        gc.enable()
    assert held()[2] == descriptors
