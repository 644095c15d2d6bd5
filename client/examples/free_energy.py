#!/usr/bin/env python3
"""From frames to a free energy with pymbar: switching on the attraction of two atoms in a box.

The answer for a pair is a single integral, so it can be checked. For frames from files, free_energy() is all you need.
"""

import numpy as np
from numpy.typing import NDArray
from pymbar import MBAR

import erg

TEMPERATURE = 300
KT = erg.GAS_CONSTANT * TEMPERATURE
SIGMA, EPSILON, CUTOFF, SIDE = 0.3, 15.0, 0.6, 1.2
LAMBDAS = np.linspace(0, 1, 9)
SOFT_CORE = f"4*{EPSILON}*lambda*x*(x - 1); x = 1/(0.5*(1 - lambda) + (r/{SIGMA})^6)"


def free_energy(
    system: erg.System, runs: list[erg.Frames], states: dict[str, NDArray[np.float64]]
) -> tuple[float, float]:
    """From the first state to the last, with its standard error. Each state has a run of independent frames."""
    u_kn = np.concatenate([system.matrix(run, states) for run in runs]).T / KT
    answer = MBAR(u_kn, [len(run) for run in runs]).compute_free_energy_differences()
    return KT * answer["Delta_f"][0, -1], KT * answer["dDelta_f"][0, -1]


def make_pair() -> erg.System:
    model = erg.Model(2)
    model.set(box=[SIDE] * 3)
    model.add_parameter("lambda", 1)
    model.add_custom("nonbonded", SOFT_CORE, method="cutoff_periodic", cutoff=CUTOFF)
    return erg.System(model)


def sample(system: erg.System, state: int, frames: int = 500) -> erg.Frames:
    """The ends of independent Metropolis chains."""
    starts = np.random.default_rng(state).uniform(0, SIDE, (frames, 2, 3))
    system.set_parameter("lambda", LAMBDAS[state])
    chains = system.sweep_chains(starts, 400, TEMPERATURE, seed=state, translation=0.25)
    return erg.Frames(chains.positions)


def exact() -> float:
    r, step = np.linspace(1e-3, CUTOFF, 100_000, retstep=True)
    mayer = np.expm1(-4 * EPSILON * ((SIGMA / r) ** 12 - (SIGMA / r) ** 6) / KT)
    return float(-KT * np.log1p(np.sum(4 * np.pi * r**2 * mayer) * step / SIDE**3))


def main() -> None:
    system = make_pair()
    runs = [sample(system, state) for state in range(len(LAMBDAS))]
    difference, error = free_energy(system, runs, {"lambda": LAMBDAS})
    print(f"MBAR:  {difference:.3f} ± {error:.3f} kJ/mol")
    print(f"exact: {exact():.3f} kJ/mol")


if __name__ == "__main__":
    main()
