"""The pages keep up with the library and with each other."""

import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def read(path):
    return path.read_text(encoding="utf-8")


class Pages(unittest.TestCase):
    def test_the_readme_lists_every_page(self):
        self.assertEqual([page.name for page in PAGES if page.name not in read(README)], [])

    def test_links_lead_to_files(self):
        for page in [README, *PAGES]:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
            for target in re.findall(r"\]\(([^):#\s]+)[)#]", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")

    def test_the_readme_shows_the_first_example(self):
        self.assertIn(f"```c\n{read(ROOT / 'examples/first.c')}```", read(README))

    def test_the_eigen_page_shows_its_example(self):
        self.assertIn(read(ROOT / "examples/eigen.cpp"), read(ROOT / "docs/eigen.md"))

    def test_the_reference_is_that_of_the_headers(self):
        command = [sys.executable, ROOT / "scripts/headers.py", *sorted(ROOT.glob("include/*.h"))]
        page = subprocess.check_output(command, encoding="utf-8")
        self.assertIn("### ilium_get, ilium_get_text\n", page)
        self.assertEqual(page, read(ROOT / "docs/reference.md"), "run `make docs`")

    def test_every_public_function_is_on_a_page(self):
        functions = re.findall(r"ILIUM_API [^(\n]*\b(ilium_\w+)\(", read(ROOT / "include/ilium.h"))
        self.assertIn("ilium_solve", functions)
        words = set(re.findall(r"\w+", read(ROOT / "docs/api.md")))
        self.assertEqual([name for name in functions if name not in words], [])


if __name__ == "__main__":
    unittest.main()
