"""cuDSS's figures as a tab-separated file, one workload a row. An empty cell was not measured."""

from __future__ import annotations

import csv
from collections.abc import Mapping
from pathlib import Path

from gpu.method import Record

DEFAULT = Path(__file__).with_name("cudss-0.7.1-h100.tsv")
STATISTICS = ("factor_nnz",)
FIGURES = (
    "n",
    "nnz",
    "analyze_s",
    "factor_s",
    "refactor_s",
    "solve_s",
    "many_s",
    "error",
    "many_error",
)


def read(path: Path) -> dict[str, Record]:
    def numbers(row: Mapping[str, str], keys: tuple[str, ...]) -> Record:
        return {key: float(row[key]) for key in keys if row.get(key)}

    with path.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {
        row["name"]: numbers(row, FIGURES) | {"statistics": numbers(row, STATISTICS)}
        for row in rows
    }


def write(path: Path, records: Mapping[str, Record]) -> None:
    with path.open("w", newline="") as file:
        columns = ("name", "method", *STATISTICS, *FIGURES)
        table = csv.DictWriter(
            file, columns, extrasaction="ignore", delimiter="\t", lineterminator="\n"
        )
        table.writeheader()
        for name, record in records.items():
            row = {"name": name} | record.get("statistics", {}) | record
            table.writerow(
                {
                    key: f"{value:.4g}" if isinstance(value, float) else value
                    for key, value in row.items()
                }
            )
