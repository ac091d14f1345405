"""The tables of a run, as aligned text or as Markdown."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isnan

from gpu import floors, trace
from gpu.figures import GIB, Pair, number, seconds

Column = tuple[str, Callable[[Pair], str]]
PHASES = {
    "analyze": "Analyze",
    "factor": "Factor",
    "refactor": "Refactor",
    "solve": "Solve",
    "many": "64 sides",
}
ILIUM_PHASES = PHASES | {"substitute": "Substitute"}
STEPS = ("import", "prepare", "order", "symbolic", "plan", "upload", "startup")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            [
                f"# {self.title}",
                *(" ".join(map(str.ljust, line, widths)).rstrip() for line in lines),
            ]
        )

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join([f"### {self.title}", "", *(f"| {' | '.join(line)} |" for line in lines)])


def cell(value: float, form: str = ".3g") -> str:
    return "-" if isnan(value) else format(value, form)


def milliseconds(value: float) -> str:
    return cell(value * 1e3, ".0f" if value >= 0.1 else ".3g")


def times(solver: str, phases: Mapping[str, str]) -> list[Column]:
    def column(phase: str) -> Column:
        return phases[phase], lambda pair: milliseconds(seconds(getattr(pair, solver), phase))

    return [
        *map(column, phases),
        ("Error", lambda pair: cell(number(getattr(pair, solver), "error"), ".0e")),
    ]


def ratio(phase: str, title: str) -> Column:
    return title, lambda pair: cell(pair.speedup(phase), ".2f")


def statistic(name: str, title: str, unit: float = 1, form: str = ".3g") -> Column:
    return title, lambda pair: cell(pair.statistic(name) / unit, form)


def share(phase: str) -> Column:
    return phase.capitalize(), lambda pair: cell(
        100 * number(pair.ilium.get("trace", {}).get("shares", {}), phase), ".0f"
    )


COLUMNS: dict[str, list[Column]] = {
    "Ilium, ms": [*times("ilium", ILIUM_PHASES), ("TFlop/s", lambda pair: cell(pair.rate()))],
    "cuDSS, ms": times("cudss", PHASES),
    "Size, work and memory": [
        ("Method", lambda pair: pair.ilium.get("statistics", {}).get("method", "-")),
        statistic("flops", "TFlop", 1e12),
        statistic("factor_bytes", "Factor GiB", GIB),
        statistic("peak_device_bytes", "Peak", GIB),
        ("Limit", lambda pair: cell(pair.memory_limit() / GIB)),
        statistic("refinement_steps", "Steps"),
        statistic("delayed_pivots", "Delayed", form=".0f"),
    ],
    "Steps of the analysis, ms": [
        statistic(f"{step}_s", step.capitalize(), 1e-3, ".0f") for step in STEPS
    ],
    "Where a refactorization's slot time goes, %": [
        *map(share, (*trace.PHASES, "idle")),
        (
            "Of it waits",
            lambda pair: cell(100 * number(pair.ilium.get("trace", {}), "waits"), ".0f"),
        ),
    ],
    "Speed over cuDSS's": [
        ratio(*phase) for phase in (ILIUM_PHASES | {"total": "Analysis to solve"}).items()
    ],
}


def tables(pairs: Mapping[str, Pair]) -> list[Table]:
    """Leaves out the rows and the tables that have no figures."""
    found = []
    for title, columns in COLUMNS.items():
        rows = [[name, *(figure(pair) for _, figure in columns)] for name, pair in pairs.items()]
        header = ["Workload", *(heading for heading, _ in columns)]
        found.append(Table(title, header, [row for row in rows if set(row[1:]) != {"-"}]))
    found.append(Table("Targets", floors.HEADER, floors.rows(pairs)))
    return [table for table in found if table.rows]


def progress_line(name: str, pair: Pair) -> str:
    """Ilium's milliseconds, or cuDSS's where it runs alone."""
    record = pair.ilium or pair.cudss
    figures = " ".join(f"{phase[0]} {milliseconds(seconds(record, phase))}" for phase in PHASES)
    errors = "/".join(cell(number(record, key), ".0e") for key in ("error", "many_error"))
    failures = (("Ilium", pair.ilium.get("failure")), ("cuDSS", pair.cudss.get("failure")))
    notes = "".join(
        f" | {solver} FAILED: {failure[:240]}" for solver, failure in failures if failure
    )
    return f"{name} {figures} e {errors}{notes}"
