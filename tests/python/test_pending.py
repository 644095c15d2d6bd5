"""Requests that do not block."""

import gc
import select

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import STRETCHED, case, frozen, spring, spring_frames

import erg

LONG = 100_000  # many times what a lane holds


def test_answers_in_any_order_from_copies_of_the_input():
    system, (frames, energies) = spring(), spring_frames(LONG)
    system.submit(frames, forces=True)  # Nobody keeps this one.
    first, second = system.submit(frames), system.submit(STRETCHED, terms=True, derivatives=True)
    frames[:] = 0
    gc.collect()
    with pytest.raises(erg.InputError, match=r"in flight.* with result"):
        system.energy(STRETCHED)
    assert second.result().terms == {"spring": pytest.approx(3)} and second.result().derivatives["k"] == pytest.approx(
        1
    )
    assert first.done() and first.frames_done == LONG
    assert_allclose(first.result().energy, energies)


def test_the_descriptor_drives_a_batch():
    system, (frames, energies) = spring(), spring_frames(LONG)
    system.fileno()
    pending, seen = system.submit(frames), 0
    while not pending.done():
        assert pending.frames_done >= seen
        seen = pending.frames_done
        select.select([system], [], [])
    assert_allclose(pending.result().energy, energies)
    assert select.select([system], [], [], 0)[0] == []


def test_a_descriptor_that_is_first_asked_for_after_a_poll(daemon):
    system = spring()
    with frozen(daemon):
        pending = system.submit(STRETCHED)
        assert not pending.done()
    assert select.select([system], [], [], 30)[0] == [system]
    assert pending.result().energy == pytest.approx(3)


def test_timeouts(daemon):
    system = spring()
    with frozen(daemon):
        pending = system.submit(STRETCHED)
        with pytest.raises(TimeoutError):
            pending.result(0.01)
    assert pending.result().energy == pytest.approx(3)
    system.set_timeout(0.02)
    with frozen(daemon), pytest.raises(erg.TimeLimitError, match="timeout"):
        system.energy(STRETCHED)
    system.set_timeout(np.inf)
    assert system.energy(STRETCHED) == pytest.approx(3)


def test_cancelling_keeps_the_answers_so_far():
    system, (frames, energies) = spring(), spring_frames(10 * LONG)
    first, second = system.submit(frames), system.submit(frames[:1])
    while not first.done() and not first.frames_done:
        pass
    system.cancel()
    for pending in first, second:
        with pytest.raises(erg.CancelledError):
            pending.result()
    assert 0 < first.frames_done < len(frames) and second.frames_done == 0
    assert_allclose(first.partial().energy, energies[: first.frames_done])
    assert system.energy(STRETCHED) == pytest.approx(3)


def test_an_error_belongs_to_its_own_request():
    known = case("solute-rf-triclinic")
    boxes = known.frames.boxes.copy()
    boxes[1] /= 10
    before, bad, after = (known.system.submit(known.frames, given) for given in (None, boxes, None))
    known.assert_energies(after.result().energy)
    known.assert_energies(before.result().energy)
    with pytest.raises(erg.InputError, match=r"frame 1: .*too small"):
        bad.result()


def test_the_limit_and_closing():
    system = spring()
    submitted = [system.submit(STRETCHED) for _ in range(64)]
    with pytest.raises(erg.InputError, match="64 requests"):
        system.submit(STRETCHED)
    assert submitted[62].result().energy == pytest.approx(3)
    system.close()
    for call in submitted[63].result, lambda: system.energy(STRETCHED), system.fileno:
        with pytest.raises(ValueError, match="closed"):
            call()
