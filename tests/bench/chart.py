"""Draws docs/performance.svg from the first table of docs/performance.md: each ratio as a share of its limit."""

import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
LEFT, LIMIT, ROW = 400, 240, 24
RATIO_ROW = re.compile(r"^\| (.+?) \|[^|\n]*\|[^|\n]*\| ([\d.]+)× \| ([\d.]+)× \|", re.MULTILINE)


def draw(page):
    rows = RATIO_ROW.findall(page)
    height = ROW * (len(rows) + 2)
    parts = [f'<rect width="100%" height="100%" fill="#fff"/><text x="{LEFT + LIMIT - 14}" y="16">limit</text>']
    for number, (work, ratio, limit) in enumerate(rows, start=1):
        top, width = ROW * number, round(LIMIT * float(ratio) / float(limit))
        colour = "#2f7d5b" if float(ratio) <= float(limit) else "#c2570c"
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 13}" text-anchor="end">{escape(work.replace("`", ""))}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{width}" height="17" fill="{colour}"/>',
            f'<text x="{LEFT + max(width, LIMIT) + 8}" y="{top + 13}">{ratio}× of {limit}×</text>',
        ]
    parts.append(f'<path d="M{LEFT + LIMIT} 20V{height - ROW}" stroke="#222"/>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="840" height="{height}" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>\n"])


if __name__ == "__main__":
    PAGE.with_suffix(".svg").write_text(draw(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
