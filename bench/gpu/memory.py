"""Where a benchmark's arrays lie. CuPy only copies, so it compiles no kernel."""

from __future__ import annotations

from typing import Any

import numpy as np


class Host:
    on_gpu = False

    def name(self) -> str:
        return "CPU"

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        return np.empty(shape, dtype)

    def write(self, array: Any, values: np.ndarray) -> None:
        array[...] = values

    def read(self, array: Any) -> np.ndarray:
        return np.asarray(array)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def synchronize(self) -> None:
        """Host work is done when its call returns."""

    def used_bytes(self) -> int:
        """GPU memory in use, as the driver sees it."""
        return 0

    def put(self, values: np.ndarray) -> Any:
        array = self.empty(values.shape, values.dtype)
        self.write(array, values)
        return array


class Gpu(Host):
    on_gpu = True

    def __init__(self) -> None:
        import cupy

        self.cupy, self.runtime = cupy, cupy.cuda.runtime
        cupy.cuda.set_allocator(None)  # a pool would keep memory from the solvers

    def name(self) -> str:
        return str(self.runtime.getDeviceProperties(0)["name"].decode())

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        return self.cupy.empty(shape, dtype)

    def write(self, array: Any, values: np.ndarray) -> None:
        array.set(values)

    def read(self, array: Any) -> np.ndarray:
        return np.asarray(array.get())

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def synchronize(self) -> None:
        self.runtime.deviceSynchronize()

    def used_bytes(self) -> int:
        free, total = self.runtime.memGetInfo()
        return int(total - free)
