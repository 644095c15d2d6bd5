#!/usr/bin/env python3
"""Draws the figures that `sizes.py --json` saved: time against atoms, with a panel for each family and output."""

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator
from sizes import gather_curves

PROGRAMS = {"ergd_us": ("ergd", "#0072b2"), "openmm_us": ("OpenMM", "#d55e00")}
LINES = {"mixed": "-", "double": "--"}
FAMILIES = {"vacuum": "Vacuum", "gb": "GB", "rf": "Reaction field", "pme": "PME", "pme-triclinic": "PME, triclinic"}
OUTPUTS = {"energy": "Energy, µs", "forces": "With forces, µs"}
# In an SVG, text stays text, and the same figures give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "ergd", "font.size": 9, "font.sans-serif": ["DejaVu Sans", "Arial"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, nargs="+", help="of two figures for one size, the later counts")
    parser.add_argument("picture", type=Path, help="NAME.svg or NAME.png")
    arguments = parser.parse_args()
    records = [json.loads(path.read_text()) for path in arguments.figures]
    curves = gather_curves([figure for record in records for figure in record["figures"]])
    families = [name for name in FAMILIES if any(key[0] == name for key in curves)]
    matplotlib.rcParams.update(STYLE)
    figure = Figure(figsize=(max(2.1 * len(families) + 0.8, 6.5), 5), layout="constrained")
    panels = figure.subplots(len(OUTPUTS), len(families), sharex="col", sharey=True, squeeze=False)
    for (family, precision, output), points in curves.items():
        panel = panels[list(OUTPUTS).index(output)][families.index(family)]
        panel.set(xscale="log", yscale="log", xlabel="Atoms", ylabel=OUTPUTS[output])
        for key, (program, colour) in PROGRAMS.items():
            if pairs := [(point["atoms"], point[key]) for point in points if point[key]]:
                style = {"color": colour, "linestyle": LINES[precision], "linewidth": 1.2, "marker": ".", "ms": 4}
                panel.plot(*zip(*pairs, strict=True), label=f"{program}, {precision}", **style)
    for panel, family in zip(panels[0], families, strict=True):
        panel.set_title(FAMILIES[family])
    for panel in panels.flat:
        for axis in panel.xaxis, panel.yaxis:
            axis.set(major_locator=LogLocator(numticks=12), minor_locator=NullLocator())
            axis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(color="#e0e0e0")
        panel.label_outer(remove_inner_ticks=True)
    lines = {line.get_label(): line for panel in panels.flat for line in panel.get_lines()}
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=len(lines), frameon=False)
    figure.suptitle(", ".join(dict.fromkeys(record["device"] for record in records)))
    figure.savefig(arguments.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
