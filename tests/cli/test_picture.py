"""`--picture`."""

import re
import unittest
from xml.etree import ElementTree

from harness import CASES, CommandTest, read_matrix


def cells(path):
    runs = [map(int, run) for run in re.findall(r"M(\d+) (\d+)H(\d+)", path.get("d"))]
    return {(row, column) for first, row, end in runs for column in range(first, end)}


class Picture(CommandTest):
    def draw(self, *arguments):
        report = self.report("analyze", *arguments, "--picture", "a.svg")
        self.assertEqual(report["status"], "ok")
        return report, ElementTree.parse(self.folder / "a.svg").findall("{*}g")

    def test_a_small_matrix_has_a_cell_for_each_entry_within_its_fill(self):
        matrix = CASES / "circuit_mna.mtx"
        _, panels = self.draw(matrix, "--layout", "fronts")
        (before,), (fill, after) = (panel.findall(".//{*}path") for panel in panels[:2])
        entries = {(i, j) for i, row in enumerate(read_matrix(matrix)) for j in row}
        self.assertEqual(cells(before), entries)
        self.assertEqual(len(cells(after)), len(entries))
        self.assertLess(cells(after), cells(fill))

    def test_a_large_schedule_makes_a_small_file_with_its_figures(self):
        self.run_command("generate", "convection2d", "200", "-o", "a.mtx")
        for schedule in "batch", "single":
            report, panels = self.draw("a.mtx", "--layout", "fronts", "--schedule", schedule)
            self.assertIn(f"{report['fronts']} fronts", "".join(panels[2].itertext()))
            self.assertIn(f"{report['batches']} batches", "".join(panels[4].itertext()))
            self.assertLess((self.folder / "a.svg").stat().st_size, 100_000)

    def test_the_smallest_matrices_and_a_batch_are_drawn(self):
        (self.folder / "none.mtx").write_text(
            "%%MatrixMarket matrix coordinate real general\n0 0 0\n"
        )
        for files in ["none.mtx"], [CASES / "one_by_one.mtx"], [CASES / "reducible.mtx"] * 2:
            self.assertEqual(len(self.draw(*files)[1]), 5)

    def test_a_path_that_cannot_be_written_is_named(self):
        report = self.report("analyze", CASES / "diagonal.mtx", "--picture", "missing/a.svg")
        self.assertNotEqual(report["status"], "ok")
        self.assertIn("missing/a.svg", report["message"])


if __name__ == "__main__":
    unittest.main()
