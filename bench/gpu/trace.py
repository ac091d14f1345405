"""Condenses the trace of a factorization into where its time went, and its rate against time."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from gpu.method import Record

PHASES = {
    "updates": "update_ns",
    "panels": "panel_ns",
    "assembly": "assembly_ns",
    "small fronts": "small_front_ns",
}
INTERVALS = 80


def summarize(path: Path) -> Record:
    """Shares are of the device's slots times the factorization's length. Idle includes waits."""
    trace = json.loads(path.read_text())
    batches = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    begin, length = (np.array([batch[key] for batch in batches]) * 1e-6 for key in ("ts", "dur"))
    seconds = float((begin + length).max())

    def share(key: str) -> float:
        return float(
            sum(batch["args"][key] for batch in batches)
            * 1e-9
            / (seconds * trace["otherData"]["slots"])
        )

    shares = {phase: share(key) for phase, key in PHASES.items()}
    shares["idle"] = 1 - sum(shares.values())
    # A batch's operations are spread evenly over its length.
    operations = np.array([batch["args"]["operations"] for batch in batches], float)
    done = [
        (operations * np.clip((t - begin) / length, 0, 1)).sum()
        for t in np.linspace(0, seconds, INTERVALS + 1)
    ]
    rates = [float(f"{rate:.3g}") for rate in np.diff(done) * INTERVALS / seconds / 1e12]
    return {"seconds": seconds, "shares": shares, "waits": share("wait_ns"), "tflops": rates}
