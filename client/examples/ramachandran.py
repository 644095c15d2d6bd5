#!/usr/bin/env python3
"""Plots the Ramachandran surface of alanine dipeptide in implicit solvent, from one batch of conformers.

Each point of a grid of phi and psi is one frame. All are minimised in one call, with the backbone held in place.
"""

import argparse
import time

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import erg

Array = NDArray[np.float64]

BACKBONE = [
    "resname ACE and name C",
    *(f"resname ALA and name {name}" for name in ("N", "CA", "C")),
    "resname NME and name N",
]
AFTER_PHI = "resname NME or (resname ALA and not name N H)"
AFTER_PSI = "resname NME or (resname ALA and name C O)"
HIGHEST = 60  # kJ/mol


def torsion(a: Array, b: Array, c: Array, d: Array) -> float:
    first, second = np.cross(b - a, c - b), np.cross(c - b, d - c)
    return float(np.arctan2(np.linalg.norm(c - b) * (b - a) @ second, first @ second))


def turned(frame: Array, atoms: list[int], moving: NDArray[np.int32], angles: Array) -> Array:
    """A copy of the frame for each angle, with the torsion of those four atoms set to it."""
    pivot, axis = frame[atoms[2]], frame[atoms[2]] - frame[atoms[1]]
    axis /= np.linalg.norm(axis)
    arms, turns = frame[moving] - pivot, (angles - torsion(*frame[atoms]))[:, None, None]
    along = np.outer(arms @ axis, axis)
    frames = np.repeat(frame[None], len(angles), axis=0)
    frames[:, moving] = pivot + along + (arms - along) * np.cos(turns) + np.cross(axis, arms) * np.sin(turns)
    return frames


def scan(system: erg.System, start: erg.Frames, degrees: Array) -> erg.Minima:
    """Its frames run through psi for each phi."""
    backbone, angles = [int(system.select(selection)[0]) for selection in BACKBONE], np.radians(degrees)
    by_phi = turned(system.minimize(start).positions, backbone[:4], system.select(AFTER_PHI), angles)
    frames = np.concatenate([turned(frame, backbone[1:], system.select(AFTER_PSI), angles) for frame in by_phi])
    return system.minimize(frames, frozen=backbone)


def plot(degrees: Array, surface: Array, path: str) -> None:
    figure = Figure(figsize=(4.8, 4), layout="constrained")
    axes, ticks = figure.subplots(), range(-180, 181, 90)
    filled = axes.contourf(degrees, degrees, surface.T, levels=range(0, HIGHEST + 1, 5), cmap="viridis_r", extend="max")
    axes.set(xlabel="φ (degrees)", ylabel="ψ (degrees)", xticks=ticks, yticks=ticks, aspect=1)
    axes.set_title("Alanine dipeptide in OBC2", fontsize="medium")
    figure.colorbar(filled, label="kJ/mol above the minimum")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", default="tests/data/ala2-obc/system.prmtop.gz")
    parser.add_argument("--start", default="tests/data/ala2-obc/frame0.rst7.gz")
    parser.add_argument("--points", type=int, default=73, help="along each angle")
    parser.add_argument("--out", default="ramachandran.png")
    arguments = parser.parse_args()

    system, degrees = erg.System(arguments.system, implicit="obc2"), np.linspace(-180, 180, arguments.points)
    began = time.perf_counter()
    minima = scan(system, system.read(arguments.start)[0], degrees)
    print(f"{len(minima.energy)} conformers, {minima.steps.sum()} evaluations, {time.perf_counter() - began:.2f} s")
    surface = minima.energy.reshape(len(degrees), len(degrees))
    phi, psi = degrees[list(np.unravel_index(surface.argmin(), surface.shape))]
    print(f"lowest: {surface.min():.2f} kJ/mol at phi {phi:.0f}, psi {psi:.0f}")
    plot(degrees, surface - surface.min(), arguments.out)


if __name__ == "__main__":
    main()
