"""Writes frames in a rectangular box as DCD, XTC, TRR and NetCDF. Each writer gives a header and a record a frame."""

import math
import struct
from collections.abc import Callable, Sequence

Point = tuple[float, ...]
Frame = Sequence[Point]  # in nm
File = tuple[bytes, list[bytes]]

ANGSTROMS_PER_NM = 10
XTC_POINTS_A_NM = 1000
XTC_MOST_STEPS = 8
# By the bits of a step. The format has more, but neighbours in a molecule need only these.
XTC_RADICES = {21: 128, 22: 161, 23: 203, 24: 256, 25: 322, 26: 406, 27: 512, 28: 645, 29: 812}


def floats(order: str, values: Sequence[float], scale: float = 1) -> bytes:
    return struct.pack(f"{order}{len(values)}f", *(scale * value for value in values))


def flat(frame: Frame) -> list[float]:
    return [value for point in frame for value in point]


def xdr_box(sides: Point) -> bytes:
    return floats(">", [sides[row] * (row == column) for row in range(3) for column in range(3)])


def dcd(frames: Sequence[Frame], sides: Point) -> File:
    def record(body: bytes) -> bytes:
        return struct.pack("<i", len(body)) + body + struct.pack("<i", len(body))

    a, b, c = (ANGSTROMS_PER_NM * side for side in sides)
    cell = record(struct.pack("<6d", a, 90, b, 90, 90, c))
    header = record(struct.pack("<4s20i", b"CORD", *[0] * 10, 1, *[0] * 8, 24))
    header += record(struct.pack("<i80s", 1, b"")) + record(struct.pack("<i", len(frames[0])))
    axes = ((record(floats("<", axis, ANGSTROMS_PER_NM)) for axis in zip(*frame, strict=True)) for frame in frames)
    return header, [cell + b"".join(records) for records in axes]


def trr(frames: Sequence[Frame], sides: Point) -> File:
    atoms = len(frames[0])
    start = struct.pack(">3i12s7i", 1993, 13, 12, b"GMX_trn_file", 0, 0, 36, 0, 0, 0, 0)
    return b"", [
        start
        + struct.pack(">6i2f", 12 * atoms, 0, 0, atoms, step, 0, step, 0)
        + xdr_box(sides)
        + floats(">", flat(frame))
        for step, frame in enumerate(frames)
    ]


def netcdf(frames: Sequence[Frame], sides: Point) -> File:
    """It does not count its records, as while it is being written."""

    def named(name: str, layout: str, *values: int) -> bytes:
        return struct.pack(f">i{-(-len(name) // 4) * 4}s{layout}", len(name), name.encode(), *values)

    def header(start: int) -> bytes:
        dimensions = named("frame", "i", 0) + named("atom", "i", len(frames[0])) + named("spatial", "i", 3)
        variables = named("coordinates", "8iq", 3, 0, 1, 2, 0, 0, 5, size, start)
        variables += named("cell_lengths", "7iq", 2, 0, 2, 0, 0, 5, 12, start + size)
        return struct.pack(">4s3i", b"CDF\2", -1, 10, 3) + dimensions + struct.pack(">4i", 0, 0, 11, 2) + variables

    size = 12 * len(frames[0])
    return header(len(header(0))), [floats(">", [*flat(frame), *sides], ANGSTROMS_PER_NM) for frame in frames]


def xtc_number(digits: Sequence[int], radices: Sequence[int], bits: int) -> str:
    """From its lowest byte up, in ones and zeros."""
    number = f"{(digits[0] * radices[1] + digits[1]) * radices[2] + digits[2]:0{bits}b}"
    return "".join(number[max(end - 8, 0) : end] for end in range(bits, 0, -8))


def xtc_positions(frame: Frame) -> bytes:
    """client/formats/xtc_packing.c describes the groups. The size of the steps follows the distances, as in GROMACS."""

    def reach(a: Sequence[int], b: Sequence[int]) -> int:
        return max(abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2]))

    points = [[round(XTC_POINTS_A_NM * value) for value in point] for point in frame]
    lowest, highest = ([pick(axis) for axis in zip(*points, strict=True)] for pick in (min, max))
    sizes = [high - low + 1 for low, high in zip(lowest, highest, strict=True)]
    stream, atom, bits, last_steps, last = [], 0, min(XTC_RADICES), -1, points[0]
    while atom < len(points):
        middle = XTC_RADICES[bits] // 2
        order = points[atom : atom + XTC_MOST_STEPS + 1]
        order[:2] = order[1::-1]
        steps = 0
        while steps + 1 < len(order) and reach(order[steps], order[steps + 1]) < middle:
            steps += 1
        anchor = order[0] if steps else points[atom]
        grows = bits < max(XTC_RADICES) and reach(points[atom], last) < max(XTC_RADICES.values()) // 2
        tight = all(math.dist(order[k], order[k + 1]) < XTC_RADICES.get(bits - 1, 0) // 2 for k in range(steps))
        change = 1 if grows else -1 if steps and tight else 0
        corner = [value - low for value, low in zip(anchor, lowest, strict=True)]
        stream.append(xtc_number(corner, sizes, math.prod(sizes).bit_length()))
        stream.append(f"1{3 * steps + change + 1:05b}" if change or steps != last_steps else "0")
        for k in range(steps):
            step = [to - start + middle for start, to in zip(order[k], order[k + 1], strict=True)]
            stream.append(xtc_number(step, [XTC_RADICES[bits]] * 3, bits))
        atom, bits, last_steps, last = atom + steps + 1, bits + change, steps, order[steps] if steps else anchor
    text = "".join(stream)
    size = -(-len(text) // 8)
    packed = int(text.ljust(8 * size, "0"), 2).to_bytes(size, "big") + bytes(-size % 4)
    return struct.pack(">f8i", XTC_POINTS_A_NM, *lowest, *highest, min(XTC_RADICES), size) + packed


def xtc(frames: Sequence[Frame], sides: Point) -> File:
    atoms = len(frames[0])
    start = struct.pack(">3if", 1995, atoms, 0, 0) + xdr_box(sides) + struct.pack(">i", atoms)
    return b"", [start + xtc_positions(frame) for frame in frames]


WRITERS: dict[str, Callable[[Sequence[Frame], Point], File]] = {"dcd": dcd, "xtc": xtc, "trr": trr, "nc": netcdf}
