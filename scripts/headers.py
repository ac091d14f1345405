"""Writes docs/reference.md from the public headers: headers.py HEADER... > docs/reference.md.

A header's first comment introduces it. Each later paragraph is an entry: a comment, if any, and the
declarations under it.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

OPENING = """\
# C reference

`make docs` writes this page from the headers. [api.md](api.md) is the guide, and
[options.md](options.md) lists the options and statistics."""

COMMENT = re.compile(r"/\*(.*?)\*/\n", re.DOTALL)
NAME = re.compile(r"(ilium_\w+)(?:\)?\(|;$)", re.MULTILINE)


def prose(comment: str) -> str:
    text = re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).strip()
    return re.sub(r"(?<![`\w])(\*\w+|(?:ilium|ILIUM)_\w+(?:\.h)?)", r"`\1`", text)


def entry(paragraph: str) -> Iterator[str]:
    comment = COMMENT.match(paragraph)
    code = paragraph[comment.end() :] if comment else paragraph
    if not code.startswith(("ILIUM_API", "typedef")):
        return
    code = re.sub(r"^ILIUM_API (.*(?:\n {10}.*)*)", unindented, code, flags=re.MULTILINE)
    yield "### " + ", ".join(NAME.findall(COMMENT.sub("\n", code)))
    yield f"```c\n{code}\n```"
    if comment:
        yield prose(comment[1])


def unindented(declaration: re.Match[str]) -> str:
    return declaration[1].replace("\n" + " " * len("ILIUM_API "), "\n")


def page(headers: list[Path]) -> Iterator[str]:
    yield OPENING
    for header in headers:
        text = header.read_text(encoding="utf-8")
        yield f"## {header.name}"
        yield prose(COMMENT.findall(text)[0])
        for paragraph in re.split(r"\n\n(?=\S)", text):  # a structure's blank lines stay
            yield from entry(paragraph)


if __name__ == "__main__":
    print(*page([Path(name) for name in sys.argv[1:]]), sep="\n\n")
