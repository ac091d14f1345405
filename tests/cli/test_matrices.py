"""Matrices from applications are solved to 1e-14 or called singular."""

import random
import unittest

import numpy as np
from scipy.io import mmread, mmwrite

from harness import FACTORS, CommandTest, data_folder, read_index

VERDICTS = {"no": ["ok"], "yes": ["singular"], "near": ["ok", "singular"]}


def backward_errors(A, x, b):
    """As the harness's, by column and in long double, for matrices too large for Python's loops."""
    wide = np.result_type(A.dtype, np.longdouble)
    residuals = abs(b - A.astype(wide) @ x.astype(wide)).max(axis=0)
    return residuals / (abs(A).sum(axis=1).max() * abs(x).max(axis=0) + abs(b).max(axis=0))


class Matrices(CommandTest):
    def check(self, path, singular, factors=FACTORS):
        A = mmread(path).tocsr()
        generator, n = random.Random(1), A.shape[0]
        b = np.column_stack([A @ np.ones(n), [generator.uniform(-1, 1) for _ in range(n)]])
        if singular == "yes":  # the harder test: a small residual must not hide the singularity
            b = b[:, :1]
        mmwrite(self.folder / "b.mtx", b, precision=17, symmetry="general")
        for flags in factors:
            with self.subTest(path.name, flags=flags):
                report = self.solve(path, "-b", "b.mtx", *flags, expect=VERDICTS[singular])
                if report["status"] == "ok":
                    x = mmread(self.output)
                    self.assertEqual(x.shape, b.shape)
                    self.assertLessEqual(backward_errors(A, x, b).max(), 1e-14)

    def test_every_matrix_gets_its_verdict(self):
        folder = data_folder("matrices")
        for entry in read_index(folder):
            self.check(folder / f"{entry['name']}.mtx.gz", entry["singular"])

    def test_a_matrix_near_singular_has_one_verdict_under_every_ordering_and_layout(self):
        folder = data_folder("matrices")
        for name in (entry["name"] for entry in read_index(folder) if entry["singular"] == "near"):
            verdicts = {
                self.solve(
                    folder / f"{name}.mtx.gz",
                    *("--ordering", ordering, "--layout", layout),
                    expect=VERDICTS["near"],
                )["status"]
                for ordering in ("amd", "dissection", "metis")
                for layout in ("auto", "fronts")
            }
            self.assertEqual(len(verdicts), 1, name)


if __name__ == "__main__":
    unittest.main()
