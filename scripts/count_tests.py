"""Adds up the JUnit files that lit, GoogleTest and pytest leave in a folder."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def get_outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main() -> int:
    counts = Counter(
        get_outcome(case)
        for path in Path(sys.argv[1]).glob("*.xml")
        for case in ElementTree.parse(path).iter("testcase")
    )
    print(", ".join(f"{counts[it]} {it}" for it in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
