"""Runs clang-tidy on every source file: tidy.py BUILD_FOLDER JOBS [PATTERN].

Numeric code is compiled for four scalar types. It is checked for one real and one complex type. The
path analyzer, which takes most of the time, reads it twice only if its paths depend on the type.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMPLEX = "-DILIUM_TYPE_z"

# Compilations of text that another one has too.
REPEATS = [
    r"-DILIUM_TYPE_[sc]\b|_float_?\.cpp$",
    r"gpu_emulated_\w*Complex\w*\.cpp$",  # the GPU's kernels: in complex on wavefronts,
    r"gpu_wavefronts_(?!\w*Complex)\w*\.cpp$",  # and the rest in the main emulator
    r"/(columns|residual_rows)_avx\w*\.c$",  # only vector.h knows the set, and product.c has it
]
INCLUDED_SOURCE = re.compile(r'#include "(.*\.cu?)"')
NEED_UNPACKAGED = {"src/runtime/parsec/module.c"}  # checked only where its library is found

Compilation = dict[str, str]  # an entry of compile_commands.json


def repeats_paths(entry: Compilation) -> bool:
    text = Path(entry["file"]).read_text(encoding="utf-8")
    return COMPLEX in entry["command"] and "IS_COMPLEX" not in text


def check(entry: Compilation) -> bool:
    """clang-tidy runs every command that a database has for a file, so each gets one of its own."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", "-p", folder]
        if repeats_paths(entry):
            command.append("--checks=-clang-analyzer-*")
        result = subprocess.run([*command, entry["file"]], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def unseen_sources(entries: list[Compilation]) -> set[Path]:
    listing = ["git", "ls-files", "*.c", "*.cpp", "*.cu"]
    sources = {
        ROOT / name for name in subprocess.check_output(listing, cwd=ROOT, text=True).split()
    }
    for path in {Path(entry["file"]).resolve() for entry in entries}:
        included = INCLUDED_SOURCE.findall(path.read_text(encoding="utf-8"))
        sources -= {path, *(ROOT / "src" / name for name in included)}
    return sources - {ROOT / name for name in NEED_UNPACKAGED}


def main(build: str, jobs: str, pattern: str = "") -> int:
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    unseen = unseen_sources(entries)
    for path in sorted(unseen):
        print(f"{path} is in no CMake target, so it cannot be checked. See tests/lint.")

    distinct = {}
    for entry in entries:
        if re.search(pattern, entry["file"]) and not re.search("|".join(REPEATS), entry["command"]):
            distinct[entry["file"], COMPLEX in entry["command"]] = entry
    slowest_first = sorted(distinct.values(), key=lambda entry: entry["file"].endswith(".c"))
    with ThreadPoolExecutor(int(jobs)) as pool:
        passed = list(pool.map(check, slowest_first))
    print(f"clang-tidy passed {sum(passed)} of {len(passed)} compilations")
    return 0 if passed and all(passed) and not unseen else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
