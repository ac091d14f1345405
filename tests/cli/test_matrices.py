"""Matrices from applications are solved to 1e-14 or called singular."""

import random
import unittest

from harness import FACTORS, CommandTest, data_folder, read_index, read_matrix, write_columns

VERDICTS = {"no": ["ok"], "yes": ["singular"], "near": ["ok", "singular"]}


class Matrices(CommandTest):
    def check(self, path, singular, factors=FACTORS):
        rows = read_matrix(path)
        generator = random.Random(1)
        consistent = [sum(row.values(), 0.0) for row in rows]
        sides = [consistent, [generator.uniform(-1, 1) for _ in rows]]
        if singular == "yes":  # the harder test: a small residual must not hide the singularity
            sides = [consistent]
        write_columns(self.folder / "b.mtx", sides)
        for flags in factors:
            with self.subTest(path.name, flags=flags):
                report = self.solve(path, "-b", "b.mtx", *flags, expect=VERDICTS[singular])
                if report["status"] == "ok":
                    self.assert_solves(rows, sides)

    def test_every_matrix_gets_its_verdict(self):
        folder = data_folder("matrices")
        for entry in read_index(folder):
            self.check(folder / f"{entry['name']}.mtx.gz", entry["singular"])


if __name__ == "__main__":
    unittest.main()
