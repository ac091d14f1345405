"""Runs clang-tidy on what a build compiles: tidy.py BUILD_FOLDER JOBS [PATTERN].

Numeric code is compiled for four scalar types. It is checked for one real and one complex type.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SINGLE_PRECISION = re.compile(r"-DILIUM_TYPE_[sc]\b|_float_?\.cpp$")


def check(entry: dict[str, str]) -> bool:
    """clang-tidy runs every command that a database has for a file, so each gets one of its own."""
    settings = Path(__file__).resolve().parents[1] / ".clang-tidy"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        command = ["clang-tidy", "--quiet", f"--config-file={settings}", "-p", folder]
        result = subprocess.run([*command, entry["file"]], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build: str, jobs: str, pattern: str = "") -> int:
    distinct = {}
    for entry in json.loads(Path(build, "compile_commands.json").read_text()):
        if re.search(pattern, entry["file"]) and not SINGLE_PRECISION.search(entry["command"]):
            distinct[entry["file"], "-DILIUM_TYPE_z" in entry["command"]] = entry
    with ThreadPoolExecutor(int(jobs)) as pool:
        passed = list(pool.map(check, distinct.values()))
    print(f"clang-tidy passed {sum(passed)} of {len(passed)} compilations")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
