"""What follows from the records of one workload. A figure that cannot be had is NaN."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan

from gpu.method import Record

TOLERANCE = 1e-14
GIB = 2**30


def number(record: Record, key: str) -> float:
    value = record.get(key)
    return nan if value is None else float(value)


def seconds(record: Record, phase: str) -> float:
    if phase == "total":
        return sum(seconds(record, part) for part in ("analyze", "factor", "solve"))
    return number(record, f"{phase}_s")


@dataclass(frozen=True)
class Pair:
    ilium: Record
    cudss: Record

    def statistic(self, name: str) -> float:
        return number(self.ilium.get("statistics", {}), name)

    def speedup(self, phase: str) -> float:
        """Ilium's time counts only within the tolerance. cuDSS's counts whatever its error."""
        if not number(self.ilium, "many_error" if phase == "many" else "error") <= TOLERANCE:
            return nan
        return seconds(self.cudss, "solve" if phase == "substitute" else phase) / seconds(
            self.ilium, phase
        )

    def rate(self) -> float:
        """TFlop/s of a refactorization."""
        return self.statistic("flops") / seconds(self.ilium, "refactor") / 1e12

    def memory_limit(self) -> float:
        return 1.6 * self.statistic("factor_bytes") + number(self.ilium, "matrix_bytes") + GIB

    def memory_share(self) -> float:
        """The peak after a solve with one right-hand side, over the limit."""
        return self.statistic("peak_device_bytes") / self.memory_limit()


def pairs(results: Record) -> dict[str, Pair]:
    return {
        name: Pair(both.get("ilium", {}), both.get("cudss", {}))
        for name, both in results["workloads"].items()
    }
