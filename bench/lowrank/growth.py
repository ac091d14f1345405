"""Plots how memory and operations grow with n, exact and compressed, and fits the exponents.

These figures do not depend on the machine's speed. Each run's are kept, so a stopped run goes on.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from runs import ROOT, Report, common_options, matrix_file, solve

PROBLEMS = {"poisson3d": "Poisson", "helmholtz3d": "Helmholtz"}
MEASURES = {
    "factor_bytes": "Factors, GB",
    "peak_bytes": "Peak, GB",
    "performed_flops": "Operations, GFlop",
}
STYLES = {"none": ("exact", "#777777"), "blr": ("compressed", "#1f6fb5")}


def measure(options: argparse.Namespace, kind: str, side: int, compression: str) -> Report:
    kept = options.work / f"{kind}-{side}-{options.device}-{compression}.json"
    if not kept.exists():
        report = solve(options, matrix_file(options, kind, side), ["--compression", compression])
        kept.write_text(json.dumps(report))
    return dict(json.loads(kept.read_text()))


def main() -> None:
    parser = common_options(__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[40, 50, 60, 70, 80, 90])
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/compression.svg")
    options = parser.parse_args()
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ilium", "font.size": 9})
    figure, rows = plt.subplots(2, 3, figsize=(10, 6), layout="constrained")
    n = np.array(options.sides) ** 3 / 1e3
    for (kind, title), row in zip(PROBLEMS.items(), rows, strict=True):
        for compression, (label, colour) in STYLES.items():
            reports = [measure(options, kind, side, compression) for side in options.sides]
            for (key, name), axes in zip(MEASURES.items(), row, strict=True):
                values = np.array([report[key] for report in reports]) / 1e9
                exponent, offset = np.polyfit(np.log(n), np.log(values), 1)
                print(f"{title}, {label}, {key}: n^{exponent:.2f}")
                axes.loglog(n, np.exp(offset) * n**exponent, color=colour, linewidth=1)
                axes.loglog(n, values, "o", color=colour, label=f"{label}: n^{exponent:.2f}")
                axes.set(title=f"{title}: {name}", xlabel="n, thousands")
                axes.set_xticks(n, [f"{size:.0f}" for size in n])
                axes.set_xticks([], minor=True)
                axes.yaxis.set_major_formatter("{x:g}")
                axes.legend(frameon=False)
    figure.savefig(options.plot, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
