"""The project's speed targets, and how a set of results stands against them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from math import isnan
from operator import methodcaller
from statistics import geometric_mean

from gpu.figures import Pair
from workloads import ALL, NEED_PIVOTING, WORKLOADS

LU_AND_CHOLESKY = [name for name, workload in WORKLOADS.items() if workload.method != "ldlt"]
MESHES = ("delaunay2d", "delaunay3d")


@dataclass(frozen=True)
class Floor:
    title: str
    names: Collection[str]
    figure: Callable[[Pair], float]
    mean: float = 0  # the least geometric mean
    each: float = 0  # the least for any one workload


def speedup(phase: str) -> Callable[[Pair], float]:
    return methodcaller("speedup", phase)


FLOORS = (
    Floor("Refactor, LU and Cholesky", LU_AND_CHOLESKY, speedup("refactor"), 1.0),
    Floor("Refactor", WORKLOADS, speedup("refactor"), 2.0, 1.3),
    Floor("First factor", WORKLOADS, speedup("factor"), 1.5),
    Floor("Solve, checked", WORKLOADS, speedup("solve"), 1.5),
    Floor("Substitution", WORKLOADS, speedup("substitute"), 2.0),
    Floor("Solve, 64 sides", WORKLOADS, speedup("many"), 1.5),
    Floor("Refactor, pivoting", NEED_PIVOTING, speedup("refactor"), each=1.3),
    Floor("Refactor, meshes", MESHES, speedup("refactor"), 2.0, 1.3),
    Floor("TFlop/s", ("solid-lu", "orbital"), Pair.rate, each=33),
    Floor("Memory limit / peak", ALL, lambda pair: 1 / pair.memory_share(), each=1),
    Floor("Analysis", WORKLOADS, speedup("analyze"), 2.5, 1.3),
    Floor("Analysis to solve", WORKLOADS, speedup("total"), 2.2),
    Floor("Analysis, meshes", MESHES, speedup("analyze"), 2.5, 1.3),
    Floor("Analysis to solve, meshes", MESHES, speedup("total"), 2.2),
    Floor("Analysis, scrambled", ("scrambled",), speedup("analyze"), each=1),
)
HEADER = ("Measure", "Workloads", "Mean", "Floor", "Worst", "On", "Floor", "Verdict")


def standing(floor: Floor, pairs: Mapping[str, Pair]) -> list[str] | None:
    """A floor is met only if every one of its workloads has a figure."""
    figures = {name: floor.figure(pairs[name]) for name in floor.names if name in pairs}
    figures = {name: figure for name, figure in figures.items() if not isnan(figure)}
    if not figures:
        return None
    mean, (least, worst) = (
        geometric_mean(figures.values()),
        min((figure, name) for name, figure in figures.items()),
    )
    holds = mean >= floor.mean and least >= floor.each
    verdict = "missed" if not holds else "met" if len(figures) == len(floor.names) else "partial"
    mean_floor, each_floor = (f"{bound:g}" if bound else "-" for bound in (floor.mean, floor.each))
    counted = f"{len(figures)}/{len(floor.names)}"
    return [
        floor.title,
        counted,
        f"{mean:.2f}",
        mean_floor,
        f"{least:.2f}",
        worst,
        each_floor,
        verdict,
    ]


def rows(pairs: Mapping[str, Pair]) -> list[list[str]]:
    return [row for floor in FLOORS if (row := standing(floor, pairs))]
