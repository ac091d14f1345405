"""Writes docs/options.md from the library's own tables: reference.py LIBRARY > docs/options.md."""

import ctypes
import itertools
import sys
from collections.abc import Iterator

OPTIONS = """\
# Options and statistics

`make docs` writes this page from the library's own tables.

## Options

Set one with `ilium_set(solver, "method", "lu")`, or with `--method lu` on the command line.

| Name | Default | Values | Meaning |
|---|---|---|---|"""

STATISTICS = """
## Statistics

Read a number with `ilium_get` and text with `ilium_get_text`. The command's report has all that
apply. Names that end in `_s` are seconds.

| Name | Type | Meaning |
|---|---|---|"""


def rows(library: ctypes.CDLL, table: str) -> Iterator[list[str]]:
    """Each ilium_description as its five strings."""
    describe = library[f"ilium_describe_{table}"]
    describe.restype = ctypes.POINTER(ctypes.c_char_p * 5)
    for row in itertools.takewhile(bool, map(describe, itertools.count())):
        yield [field.decode() for field in row.contents]


def main(path: str) -> None:
    library = ctypes.CDLL(path)
    print(OPTIONS)
    for name, kind, default, values, meaning in rows(library, "option"):
        if kind == "choice":
            values = ", ".join(f"`{choice}`" for choice in values.split("|"))
        default = f"`{default}`" if default else "none"
        print(f"| `{name}` | {default} | {values.replace('..', ' to ') or kind} | {meaning} |")
    print(STATISTICS)
    for name, kind, _, _, meaning in rows(library, "statistic"):
        print(f"| `{name}` | {kind} | {meaning} |")


if __name__ == "__main__":
    main(sys.argv[1])
