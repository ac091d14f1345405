"""NVIDIA cuDSS 0.7, with its defaults and its analysis on every host core."""

from __future__ import annotations

import ctypes as c
import subprocess
from pathlib import Path

import numpy as np

from gpu.method import Addresses, Record, SolverError
from gpu.problems import Problem

ANALYSIS, FACTOR, REFACTOR, SOLVE = 3, 4, 8, 1008
MATRIX_TYPE = {"lu": 0, "ldlt": 1, "cholesky": 3}
INT32, FLOAT64, COMPLEX128 = 10, 1, 5
USE_MATCHING, DATA_INFO, DATA_LU_NNZ = 3, 0, 1
NEEDS_MATCHING = {"scrambled"}


def load(folder: Path) -> c.CDLL:
    """conda-forge's build needs cuBLAS 12. Without it, a forwarder to cuBLAS 13 is built."""
    folder = folder.resolve()
    try:
        c.CDLL("libcublas.so.12")
    except OSError:
        if not (folder / "libcublas.so.12").exists():
            subprocess.run(
                ["sh", Path(__file__).with_name("cublas12_forwarder.sh"), folder], check=True
            )
        c.CDLL("libcublas.so.13")
        c.CDLL(str(folder / "libcublas.so.12"))
    return c.CDLL(str(folder / "libcudss.so.0"), c.RTLD_GLOBAL)


class Cudss:
    def __init__(self, library: c.CDLL, folder: Path, problem: Problem, at: Addresses) -> None:
        matching = problem.name in NEEDS_MATCHING
        self.library, self.problem = library, problem
        self.n = c.c_int64(problem.matrix.shape[0])
        self.scalar = COMPLEX128 if problem.matrix.dtype.kind == "c" else FLOAT64
        self.handle, self.config, self.data, self.matrix, self.x, self.b = (
            c.c_void_p() for _ in range(6)
        )
        self.call("Create", c.byref(self.handle))
        self.call(
            "SetThreadingLayer", self.handle, bytes(folder.resolve() / "libcudss_mtlayer_gomp.so.0")
        )
        self.call("ConfigCreate", c.byref(self.config))
        self.call("DataCreate", self.handle, c.byref(self.data))
        self.call("ConfigSet", self.config, USE_MATCHING, c.byref(c.c_int(matching)), c.c_size_t(4))
        shape = (self.n, self.n, c.c_int64(problem.matrix.nnz))
        arrays = (c.c_void_p(at.starts), None, c.c_void_p(at.columns), c.c_void_p(at.values))
        kinds = (INT32, self.scalar, MATRIX_TYPE[problem.method], 0, 0)
        self.call("MatrixCreateCsr", c.byref(self.matrix), *shape, *arrays, *kinds)
        self.bind(1, at.b, at.x)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, f"cudss{name}")(*arguments):
            raise SolverError(f"cudss{name} returned {status}")

    def execute(self, phase: int) -> None:
        self.call(
            "Execute", self.handle, phase, self.config, self.data, self.matrix, self.x, self.b
        )

    def read(self, parameter: int, into: np.ndarray) -> np.ndarray:
        size, written = c.c_size_t(into.nbytes), c.c_size_t()
        self.call("DataGet", self.handle, self.data, parameter, into.ctypes, size, c.byref(written))
        return into

    def analyze(self) -> None:
        self.execute(ANALYSIS)

    def factor(self) -> None:
        self.execute(FACTOR)

    def refactor(self) -> None:
        self.execute(REFACTOR)

    def bind(self, count: int, b: int, x: int) -> None:
        for block, address in ((self.b, b), (self.x, x)):
            if block:
                self.call("MatrixDestroy", block)
            shape = (self.n, c.c_int64(count), self.n)
            self.call("MatrixCreateDn", c.byref(block), *shape, c.c_void_p(address), self.scalar, 0)

    def solve(self) -> None:
        self.execute(SOLVE)

    def substitute_seconds(self) -> float | None:
        """Its solve is the substitution alone."""
        return None

    def statistics(self) -> Record:
        return {
            "method": self.problem.method,
            "factor_nnz": int(self.read(DATA_LU_NNZ, np.zeros(1, np.int64))[0]),
            "info": int(self.read(DATA_INFO, np.zeros(1, np.int32))[0]),
        }

    def extras(self) -> Record:
        return {}

    def close(self) -> None:
        self.library.cudssDataDestroy(self.handle, self.data)
        for block in (self.matrix, self.b, self.x):
            self.library.cudssMatrixDestroy(block)
        self.library.cudssConfigDestroy(self.config)
        self.library.cudssDestroy(self.handle)
