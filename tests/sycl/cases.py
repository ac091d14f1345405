"""The command's cases, on a card that refuses the layout blocks in complex double."""

import unittest

import test_cases
from harness import CASES


class SmallCardCases(test_cases.Cases):
    def check(self, case, flags):
        if case["name"].startswith("complex") and "blocks" in flags:
            report = self.solve(CASES / f"{case['name']}.mtx", *flags, expect=["resources"])
            self.assertIn("use the layout fronts", report["message"])
            return report
        return super().check(case, flags)


if __name__ == "__main__":
    unittest.main()
