"""Writes matrices for driver.c, runs it, and reads what it prints."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse as sp

Record = dict[str, Any]
LARGEST_ERROR = 1e-14  # backward, after SuperLU's own refinement
TIMED_OUT = 124


def write_problem(path: Path, a: sp.csr_matrix) -> Path:
    """The solution is 1, 2, ... 7, 1, 2, ... The diagonal is stored whole, since a SuperLU_DIST
    without MC64, such as Debian's, aborts at a gap in it."""
    given, diagonal = sp.coo_matrix(a), np.arange(a.shape[0])
    places = np.r_[given.row, diagonal], np.r_[given.col, diagonal]
    a = sp.csr_matrix((np.r_[given.data, np.zeros(len(diagonal))], places), a.shape)
    indices = (np.array([a.shape[0]]), a.indptr, a.indices)
    with path.open("wb") as file:
        for array in indices:
            array.astype(np.int32).tofile(file)
        a.data.tofile(file)
        (a @ (1 + np.arange(a.shape[0]) % 7)).tofile(file)
    return path


def read_records(output: str) -> list[Record]:
    """One for each factorization, with the figures of Ilium's line before it, if there is one."""
    records: list[Record] = []
    figures: Record = {}
    for line in output.splitlines():
        if line.startswith("Ilium: device"):
            figures = {name: float(x) for name, x in re.findall(r"(\w+) ([\d.]+)", line)}
            figures["device"] = line.split()[2].rstrip(",")
        elif line.startswith('{"info"'):
            records.append(json.loads(line) | figures)
            figures = {}
    return records


@dataclass(frozen=True)
class Launch:
    """How to start the programs superlu_real and superlu_complex of a build."""

    build: Path
    ranks: int = 1
    threads: int = 1
    with_ilium: bool = False
    mpiexec: Sequence[str] = ("mpiexec",)
    variables: Mapping[str, str] = field(default_factory=dict)

    def command(self, program: Path, arguments: Sequence[str]) -> list[str]:
        variables = {"OMP_NUM_THREADS": str(self.threads), "OPENBLAS_NUM_THREADS": "1"}
        if self.with_ilium:
            variables["LD_PRELOAD"] = str(self.build / "lib/libilium_superlu.so")
        settings = [f"{name}={value}" for name, value in {**variables, **self.variables}.items()]
        return [*self.mpiexec, "-n", str(self.ranks), "env", *settings, str(program), *arguments]

    def run(
        self, is_complex: bool, steps: Sequence[str], seconds: float
    ) -> subprocess.CompletedProcess[str]:
        """The grid is as square as it can be. A run that takes too long keeps what it printed."""
        rows = max(
            k for k in range(1, self.ranks + 1) if self.ranks % k == 0 and k * k <= self.ranks
        )
        program = self.build / "bin" / ("superlu_complex" if is_complex else "superlu_real")
        command = self.command(program, [f"rows={rows}", "statistics=1", *steps])
        unbound = {"OMPI_MCA_hwloc_base_binding_policy": "none", **os.environ}
        return subprocess.run(
            ["timeout", "--kill-after=2", str(seconds), *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=unbound,
            check=False,
        )


def shaped(shape: str) -> tuple[int, int]:
    """RANKSxTHREADS, such as 4x2."""
    ranks, threads = map(int, shape.split("x"))
    return ranks, threads


def time_phase(
    launch: Launch, a: sp.csr_matrix, settings: Sequence[str], repeat: int, seconds: float
) -> list[Record]:
    """For each value of ILIUM_SUPERLU, the median refactorization, with the seconds of the one that
    came `first`. A small problem goes before, which starts the GPU. A `failure` has no figures."""
    with TemporaryDirectory() as folder:
        path = write_problem(Path(folder, "matrix"), a)
        small = write_problem(Path(folder, "small"), sp.eye(64, dtype=a.dtype))
        steps = ["tiny=1", f"ilium={settings[0]}", f"matrix={small}"]
        for k, setting in enumerate(settings):
            steps += [f"ilium={setting}", f"{'values' if k else 'matrix'}={path}"]
            steps += [f"values={path}"] * repeat
        result = launch.run(a.dtype.kind == "c", steps, seconds)
    records = read_records(result.stdout)[1:]
    found: list[Record] = []
    for k in range(len(settings)):
        own = records[k * (repeat + 1) :][: repeat + 1]
        if len(own) <= repeat:
            cause = "no answer in time" if result.returncode == TIMED_OUT else result.stderr.strip()
            found.append({"failure": " ".join(cause.split())[:120]})
        elif any(record["info"] != 0 or record["error"] > LARGEST_ERROR for record in own):
            found.append({"failure": f"info {own[-1]['info']}, error {own[-1]['error']:.0e}"})
        elif any(("device" in record) != launch.with_ilium for record in own):
            found.append({"failure": "the other numeric phase ran"})
        else:
            middle = sorted(own[1:], key=lambda record: record["seconds"])[repeat // 2]
            found.append(middle | {"first": own[0]["seconds"], "first_plan": own[0].get("plan")})
    return found
