"""Condenses the traces of `ilium-mpi` into the mean milliseconds that a rank gave to each activity.

python3 bench/mpi/activities.py trace.json --fronts
"""

from __future__ import annotations

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

ACTIVITIES = [
    "dealing",
    "subtrees",
    "assembly",
    "batches",
    "messages",
    "copies",
    "waiting",
    "gathering",
]


def print_row(name: str, spans: list[dict[str, Any]]) -> None:
    ranks = len({span["tid"] for span in spans})
    spent: Counter[str] = Counter()
    for span in spans:
        spent[span["name"]] += span["dur"]
    begin = min(span["ts"] for span in spans)
    end = max(span["ts"] + span["dur"] for span in spans)
    microseconds = [begin, end, *(spent[activity] / ranks for activity in ACTIVITIES)]
    print(name, ranks, *(f"{time / 1000:.1f}" for time in microseconds), sep="\t")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path)
    parser.add_argument("--fronts", action="store_true", help="add a row for each spread front")
    options = parser.parse_args()
    print("part", "ranks", "begin", "end", *ACTIVITIES, sep="\t")
    for path in options.traces:
        spans = json.loads(path.read_text())["traceEvents"]
        print_row(path.stem, spans)
        fronts = defaultdict(list)
        for span in spans:
            if options.fronts and span["args"]["front"] >= 0:
                fronts[span["args"]["front"]].append(span)
        for front, own in sorted(fronts.items()):
            print_row(f"front {front}", own)


if __name__ == "__main__":
    main()
