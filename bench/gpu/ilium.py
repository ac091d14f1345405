"""Ilium, through its C interface."""

from __future__ import annotations

import ctypes as c
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from gpu import trace
from gpu.method import Addresses, Record, SolverError
from gpu.problems import Problem

DOUBLE, COMPLEX_DOUBLE, PLAIN = 0, 2, 0


class Matrix(c.Structure):
    _fields_ = (
        *((name, c.c_int64) for name in ("n", "entries")),
        *((name, c.c_void_p) for name in ("rows", "columns", "values")),
        *((name, c.c_int) for name in ("format", "scalar", "index", "base", "symmetry")),
        *((name, c.c_int) for name in ("index_memory", "value_memory")),
    )


class Description(c.Structure):
    _fields_ = tuple((name, c.c_char_p) for name in ("name", "type", "fallback", "range", "help"))


def load(path: Path) -> c.CDLL:
    library = c.CDLL(str(path.resolve()))
    library.ilium_message.restype = library.ilium_status_name.restype = c.c_char_p
    library.ilium_describe_statistic.restype = c.POINTER(Description)
    return library


class Ilium:
    def __init__(
        self,
        library: c.CDLL,
        on_gpu: bool,
        options: Mapping[str, str],
        traces: Path | None,
        problem: Problem,
        addresses: Addresses,
    ) -> None:
        self.library, self.memory, self.handle = library, int(on_gpu), c.c_void_p()
        self.trace_path = traces / f"{problem.name}.json" if traces else None
        self.vectors: tuple[Any, ...] = ()
        self.matrix = Matrix(
            n=problem.matrix.shape[0],
            entries=problem.matrix.nnz,
            rows=addresses.starts,
            columns=addresses.columns,
            values=addresses.values,
            scalar=COMPLEX_DOUBLE if problem.matrix.dtype.kind == "c" else DOUBLE,
            index_memory=self.memory,
            value_memory=self.memory,
        )
        if library.ilium_create(c.byref(self.handle)):
            raise SolverError("ilium_create failed")
        for name, value in {"device": "gpu" if on_gpu else "cpu", **options}.items():
            self.call("set", name.encode(), value.encode())

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, f"ilium_{name}")(self.handle, *arguments):
            verdict, message = (
                self.library.ilium_status_name(status),
                self.library.ilium_message(self.handle),
            )
            raise SolverError(f"{name}: {verdict.decode()}: {message.decode()}")

    def analyze(self) -> None:
        self.call("analyze", c.byref(self.matrix))

    def factor(self) -> None:
        self.call("factor", c.c_void_p(self.matrix.values), self.memory)

    refactor = factor

    def bind(self, count: int, b: int, x: int) -> None:
        stride = c.c_int64(self.matrix.n)
        self.vectors = (c.c_int64(count), c.c_void_p(b), stride, c.c_void_p(x), stride)

    def solve(self) -> None:
        self.call("solve", PLAIN, *self.vectors, self.memory)

    def substitute_seconds(self) -> float | None:
        seconds = c.c_double()
        self.call("get", b"substitute_s", c.byref(seconds))
        return seconds.value

    def statistics(self) -> Record:
        """Every statistic that applies."""
        found: Record = {}
        for index in count():
            if not (row := self.library.ilium_describe_statistic(index)):
                break
            name, kind, number, text = (
                row.contents.name,
                row.contents.type,
                c.c_double(),
                c.c_char_p(),
            )
            if kind == b"text" and not self.library.ilium_get_text(
                self.handle, name, c.byref(text)
            ):
                found[name.decode()] = (text.value or b"").decode()
            elif kind != b"text" and not self.library.ilium_get(self.handle, name, c.byref(number)):
                found[name.decode()] = int(number.value) if kind == b"integer" else number.value
        return found

    def extras(self) -> Record:
        """One more factorization, traced."""
        if not self.trace_path:
            return {}
        self.trace_path.parent.mkdir(parents=True, exist_ok=True)
        self.call("set", b"trace", bytes(self.trace_path))
        self.factor()
        return {"trace": trace.summarize(self.trace_path)}

    def close(self) -> None:
        self.library.ilium_destroy(self.handle)
