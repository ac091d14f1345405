"""Files as other tools wrote them give the same result as their plain twins."""

import random
import unittest

from harness import (
    CommandTest,
    data_folder,
    read_columns,
    read_index,
    read_matrix,
    write_columns,
)


class Formats(CommandTest):
    def check(self, path, twin):
        rows = read_matrix(twin)
        generator = random.Random(1)
        sides = [[generator.uniform(-1, 1) for _ in rows]]
        write_columns(self.folder / "b.mtx", sides)
        plain_report = self.solve(twin, "-b", "b.mtx")
        (plain,) = read_columns(self.output)

        report = self.solve(path, "-b", "b.mtx")
        self.assert_solves(rows, sides)
        for key in ("n", "nnz", "method", "inertia"):
            self.assertEqual(report.get(key), plain_report.get(key), key)
        (found,) = read_columns(self.output)
        difference = max(abs(a - b) for a, b in zip(found, plain, strict=True))
        self.assertLessEqual(difference, 1e-12 * max(map(abs, plain)))

    def test_every_file_gives_the_result_of_its_twin(self):
        folder = data_folder("formats")
        for entry in read_index(folder):
            with self.subTest(entry["file"]):
                self.check(folder / entry["file"], folder / entry["same_matrix_as"])

    def test_embedded_right_hand_sides_are_used_on_request(self):
        path = data_folder("formats") / "mahindas.rua"
        announced = int(path.read_text().splitlines()[4].split()[1])
        self.solve(path, "--embedded-rhs")
        self.assertEqual(len(read_columns(self.output)), announced)
        self.solve(path)
        self.assertEqual(len(read_columns(self.output)), 1)


if __name__ == "__main__":
    unittest.main()
