"""Fill each `<!-- generated: NAME -->` block in docs/ from `render()` in scripts/docs/NAME.py."""

import re
import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"<!-- generated: (\w+) -->.*?<!-- end -->", re.DOTALL)


def filled(page: str) -> str:
    def block(match: re.Match[str]) -> str:
        render = runpy.run_path(str(ROOT / "scripts" / "docs" / f"{match[1]}.py"))["render"]
        return f"<!-- generated: {match[1]} -->\n{render().strip()}\n<!-- end -->"

    return BLOCK.sub(block, page)


if __name__ == "__main__":
    for path in sorted((ROOT / "docs").glob("*.md")):
        page = path.read_text("utf-8")
        if (current := filled(page)) != page:
            path.write_text(current, "utf-8", newline="\n")
