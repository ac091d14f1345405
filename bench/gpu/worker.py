"""Measures in a child process, so that a crash or a hang costs one workload."""

from __future__ import annotations

import multiprocessing
import time
from argparse import Namespace
from collections.abc import Callable
from functools import lru_cache, partial
from multiprocessing.connection import Connection

from gpu import cudss, ilium, problems
from gpu.memory import Gpu, Host
from gpu.method import Addresses, Clock, Record, Solver, measure
from gpu.problems import Problem

WARM_UPS = {"real": ("slab", 0.4), "complex": ("wave", 0.25)}
COMPLEX_WORKLOADS = {"wave", "rf"}


def opener(
    solver: str, settings: Namespace, warming: bool
) -> Callable[[Problem, Addresses], Solver]:
    if solver == "cudss":
        return partial(cudss.Cudss, cudss.load(settings.cudss), settings.cudss)
    options = {name: value for name, value in settings.set if not (warming and name == "method")}
    traces = None if warming else settings.trace
    return partial(
        ilium.Ilium, ilium.load(settings.library), settings.device == "gpu", options, traces
    )


def serve(connection: Connection, settings: Namespace) -> None:
    """Answers each request with the parts of a record, then None. A failure ends the process."""
    load = lru_cache(1)(partial(problems.load, settings.cache, size=settings.size))
    try:
        memory = Gpu() if settings.device == "gpu" else Host()
        while request := connection.recv():
            solver, name = request
            warming = name in WARM_UPS
            problem = problems.build(*WARM_UPS[name]) if warming else load(name)
            clock = Clock(memory, 1 if warming else settings.repeat, settings.budget)
            for part in measure(opener(solver, settings, warming), problem, clock):
                connection.send(part)
            connection.send(None)
    except Exception as failure:
        connection.send({"failure": f"{type(failure).__name__}: {failure}"})


class Worker:
    def __init__(self, settings: Namespace) -> None:
        self.settings = settings
        self.process: multiprocessing.Process | None = None
        self.warm: set[tuple[str, str]] = set()
        self.broken: dict[tuple[str, str], str] = {}

    def start(self) -> multiprocessing.Process:
        self.connection, far_end = multiprocessing.Pipe()
        process = multiprocessing.Process(target=serve, args=(far_end, self.settings), daemon=True)
        process.start()
        far_end.close()
        return process

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.join(self.settings.timeout)
        self.process = None
        self.warm.clear()

    def ask(self, solver: str, name: str) -> Record:
        process = self.process = self.process or self.start()
        record: Record = {}
        deadline = time.monotonic() + self.settings.timeout
        try:
            self.connection.send((solver, name))
            while "failure" not in record:
                if not self.connection.poll(max(0, deadline - time.monotonic())):
                    record["failure"] = f"no end after {self.settings.timeout:g} s"
                elif (part := self.connection.recv()) is None:
                    return record
                else:
                    record |= part
        except (EOFError, OSError):
            process.join(1)
            record["failure"] = f"the process ended with code {process.exitcode}"
        reached = [key for key in record if key != "failure"]
        record["failure"] += f" (after {reached[-1]})" if reached else ""
        self.stop()
        return record

    def measure(self, solver: str, name: str) -> Record:
        """A solver that fails its warm-up is not given the large problems of that scalar type."""
        warm_up = (solver, "complex" if name in COMPLEX_WORKLOADS else "real")
        if warm_up in self.broken:
            return {"failure": self.broken[warm_up]}
        if warm_up not in self.warm:
            if failure := self.ask(*warm_up).get("failure"):
                self.broken[warm_up] = "its warm-up failed"
                return {"failure": f"warm-up: {failure}"}
            self.warm.add(warm_up)
        return self.ask(solver, name)
