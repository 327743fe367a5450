"""`python -m benchmarks.chart`: draws the last column of the table in docs/performance.md."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

TABLE = Path(__file__).parents[1] / "docs/performance.md"
CHART = TABLE.parent / "images/performance.svg"

_VERDICT = re.compile(r"^\| (.+?) \|.*\| \**(([\d,.]+)x (faster|less|slower|more))\** \|$", re.M)
_WIDTH, _AXIS, _DECADE, _LINE = 900, 620, 100, 24  # pixels
_WON, _LOST = "#2a78b5", "#d9772b"


def draw(markdown: str) -> str:
    rows = _VERDICT.findall(markdown)
    height = (len(rows) + 2) * _LINE + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_AXIS - 8, 0, "The best peer is ahead", "end", _LOST),
        _text(_AXIS + 8, 0, "kubetempo is ahead", "start", _WON),
        *_scale(len(rows)),
    ]
    for line, (work, verdict, factor, word) in enumerate(rows, 1):
        length = round(math.log10(float(factor.replace(",", ""))) * _DECADE)
        won = word in ("faster", "less")
        parts += [
            _text(8, line, work.replace("`", "")),
            f'<rect x="{_AXIS if won else _AXIS - length}" y="{line * _LINE + 5}" '
            f'width="{length}" height="16" fill="{_WON if won else _LOST}"/>',
            _text(_AXIS + (length if won else 0) + 6, line, verdict),
        ]
    return "\n".join([*parts, "</svg>\n"])


def _scale(rows: int) -> Iterator[str]:
    for decade in range(-2, 3):
        x, colour = _AXIS + decade * _DECADE, "#ddd" if decade else "#222"
        yield f'<path d="M{x} {_LINE}v{rows * _LINE}" stroke="{colour}"/>'
        yield _text(x, rows + 1, f"{10 ** abs(decade)}x", "middle")


def _text(x: int, line: int, words: str, anchor: str = "start", colour: str = "#222") -> str:
    place = f'x="{x}" y="{line * _LINE + 18}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


if __name__ == "__main__":
    CHART.write_text(draw(TABLE.read_text()))
