"""Plots the figures of bench/sizes.py: a panel for each family and output, with time against atoms."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

COLOURS = {"ergd_us": ("ergd", "#0072b2"), "openmm_us": ("OpenMM", "#d55e00")}
LINES = {"mixed": "-", "double": "--"}


def plot(curves: dict[tuple[str, str, str], list[Any]], title: str, path: Path) -> None:
    families, _, outputs = (list(dict.fromkeys(names)) for names in zip(*curves, strict=True))
    figure = Figure(figsize=(3.4 * len(families) + 1, 3.2 * len(outputs) + 0.6), layout="constrained")
    panels = figure.subplots(len(outputs), len(families), sharex="col", sharey=True, squeeze=False)
    for (family, precision, output), points in curves.items():
        panel = panels[outputs.index(output)][families.index(family)]
        panel.set(title=f"{family}, {output}", xscale="log", yscale="log", xlabel="atoms", ylabel="µs a call")
        panel.grid(alpha=0.3)
        panel.label_outer()
        for key, (program, colour) in COLOURS.items():
            if pairs := [(point["atoms"], point[key]) for point in points if point[key]]:
                style = {"color": colour, "linestyle": LINES[precision], "marker": "."}
                panel.plot(*zip(*pairs, strict=True), label=f"{program}, {precision}", **style)
    lines = {line.get_label(): line for panel in panels.flat for line in panel.get_lines()}
    figure.legend(handles=list(lines.values()), loc="outside lower center", ncols=len(lines))
    figure.suptitle(title)
    figure.savefig(path)
