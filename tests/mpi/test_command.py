"""`ilium-mpi` gives the verdicts of `ilium`. ILIUM_RANKS, such as 2,7, asks for every matrix."""

import itertools
import json
import os
import subprocess
import unittest

import test_cases
import test_matrices
from harness import CASES, COMMAND, EXIT_CODES, TIMEOUT, data_folder, read_index

MPIEXEC = os.environ.get("ILIUM_MPIEXEC", "mpiexec")
RANKS = [int(count) for count in os.environ.get("ILIUM_RANKS", "").split(",") if count]
test_matrices.FACTORS = [[]]  # ranks have only exact factors


class OnRanks:
    ranks, mapping = 2, "3d"

    def report(self, *arguments):
        """The launcher has its own say on standard error when ranks exit with a status."""
        launch = [MPIEXEC, "-n", str(self.ranks), COMMAND]
        result = subprocess.run(
            [*launch, *arguments, "--mapping", self.mapping, "--json"],
            cwd=self.folder,
            timeout=TIMEOUT,
            check=False,
            capture_output=True,
        )
        self.assertIn(result.returncode, EXIT_CODES.values(), result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, EXIT_CODES[report["status"]])
        self.assertEqual(report.get("ranks", self.ranks), self.ranks)
        return report


class Cases(OnRanks, test_cases.CommandTest):
    check = test_cases.Cases.check

    def test_cases_meet_their_index(self):
        self.mapping = "2d"  # which spreads even a small matrix
        cases = {case["name"]: case for case in read_index(CASES)}
        for name, self.ranks in [
            ("one_by_one", 3),
            ("kkt_saddle", 4),
            ("matching_growth", 2),
            ("singular_consistent", 3),
            ("bad_truncated", 2),
        ]:
            with self.subTest(name):
                self.check(cases[name], [])


class Verdicts(OnRanks, test_cases.CommandTest):
    def test_a_markov_generator_is_singular(self):
        n, self.mapping = 50, "2d"
        entries = [f"{i + 1} {i + 1} {1 - n}" for i in range(n)]
        entries += [f"{i + 1} {i} {i}\n{i} {i + 1} {n - i}" for i in range(1, n)]
        banner = f"%%MatrixMarket matrix coordinate real general\n{n} {n} {3 * n - 2}"
        (self.folder / "a.mtx").write_text("\n".join([banner, *entries, ""]))
        self.solve("a.mtx", "--ordering", "natural", expect=["singular"])


class Threads(OnRanks, test_cases.CommandTest):
    def test_threads_share_the_sweep_of_a_large_front(self):
        self.report("generate", "convection3d", "30", "-o", "a.mtx")
        run = self.solve("a.mtx", "--threads", "2", "--device", "cpu")
        self.assertLessEqual(run["backward_error"], 1e-14)
        self.assertLessEqual(run["refinement_steps"], 1)


class Grids(OnRanks, test_cases.CommandTest):
    def test_strips_are_passed_on_in_wide_grids(self):
        """Eight ranks make two squares, and a strip has more receivers than one rank serves."""
        self.ranks, self.mapping = 1, "2d"
        self.report("generate", "poisson3d", "20", "-o", "a.mtx")
        for self.ranks, method in [(8, "lu"), (8, "cholesky"), (8, "ldlt"), (7, "lu")]:
            with self.subTest(method, ranks=self.ranks):
                run = self.solve("a.mtx", "--method", method, "--device", "cpu", "--threads", "1")
                self.assertLessEqual(run["backward_error"], 1e-14)
                self.assertEqual(run["refinement_steps"], 0)


class Trace(OnRanks, test_cases.CommandTest):
    ranks = 3

    def setUp(self):
        super().setUp()
        self.report("generate", "convection3d", "12", "-o", "a.mtx")

    def test_each_rank_has_a_track_without_gaps(self):
        self.solve("a.mtx", "--trace", "trace.json")
        spans = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        for rank in range(self.ranks):
            track = [span for span in spans if span["tid"] == rank]
            self.assertLessEqual({"subtrees", "assembly", "batches"}, {s["name"] for s in track})
            for before, after in itertools.pairwise(track):
                self.assertAlmostEqual(before["ts"] + before["dur"], after["ts"], places=2)

    def test_a_trace_that_cannot_be_written_ends_all_ranks(self):
        report = self.report("solve", "a.mtx", "--trace", "missing/trace.json")
        self.assertNotEqual(report["status"], "ok")
        self.assertIn("missing/trace.json", report["message"])


class Forecast(OnRanks, test_cases.CommandTest):
    def test_the_simulation_has_the_traffic_and_memory_of_a_run(self):
        self.ranks = 4
        self.report("generate", "convection3d", "16", "-o", "a.mtx")
        for self.mapping in ["3d", "2d"]:
            run = self.solve("a.mtx", "--threads", "1")
            forecast = self.report("analyze", "a.mtx", "--ranks", "4", "--threads", "1")
            ranks = forecast["simulation"]
            self.assertGreater(run["sent_bytes"], 0)
            self.assertEqual(sum(rank["sent_bytes"] for rank in ranks), run["sent_bytes"])
            self.assertEqual(
                sum(rank["bytes"] for rank in ranks), run["factor_bytes"] + run["workspace_bytes"]
            )

    def test_what_is_not_simulated_is_refused(self):
        report = self.report("analyze", CASES / "one_by_one.mtx", "--ranks=2", "--layout=blocks")
        self.assertEqual(report["status"], "invalid")
        self.assertIn("simulates only", report["message"])


class Matrices(OnRanks, test_matrices.CommandTest):
    check = test_matrices.Matrices.check

    def test_matrices_get_their_verdicts(self):
        folder = data_folder("matrices")
        index = read_index(folder)
        runs = [(entry, ranks) for ranks in RANKS for entry in index]
        for entry, self.ranks in runs or zip(index[::19], [7, 1, 2, 3, 4], strict=False):
            with self.subTest(entry["name"], ranks=self.ranks):
                self.check(folder / f"{entry['name']}.mtx.gz", entry["singular"], factors=[[]])


if __name__ == "__main__":
    unittest.main()
