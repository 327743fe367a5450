"""What a benchmark finds, and its line in the table."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

OURS = "kubetempo"
BARE = "bare"
HEADER = (
    "| Work | kubetempo | Bare | Over bare | Peers | Against the best peer |\n"
    "|---|---|---|---|---|---|"
)
_SECONDS = "s"


@dataclass(frozen=True)
class Figure:
    """The outcomes of some rounds. Less is always better."""

    values: Sequence[float]
    unit: str = _SECONDS
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        """The median and the quartiles, or a single value."""
        scale, unit = (1000, "ms") if self.unit == _SECONDS and self.median < 1 else (1, self.unit)
        text = f"{_brief(self.median * scale)} {unit}".rstrip()
        if len(self.values) > 1:
            low, _, high = statistics.quantiles(self.values, n=4, method="inclusive")
            text += f" ({_brief(low * scale)} to {_brief(high * scale)})"
        return ", ".join(filter(None, (text, self.note)))


@dataclass(frozen=True)
class Row:
    work: str
    figures: Mapping[str, Figure]
    """By contender: `OURS`, `BARE`, or the name of a peer."""

    def __str__(self) -> str:
        peers = dict(self.figures)
        ours, bare = peers.pop(OURS), peers.pop(BARE, None)
        best = min((figure.median for figure in peers.values()), default=0)
        cells = (
            self.work,
            ours,
            bare or "",
            f"{ours.median / bare.median:.2f}x" if bare else "",
            "<br>".join(f"{name}: {figure}" for name, figure in peers.items()),
            _verdict(ours, best) if best and ours.median else "",
        )
        return f"| {' | '.join(map(str, cells))} |"


def alone(work: str, values: Sequence[float], unit: str = _SECONDS, note: str = "") -> Row:
    return Row(work, {OURS: Figure(values, unit, note)})


def compared(work: str, ours: Sequence[float], bare: Sequence[float]) -> Row:
    return Row(work, {OURS: Figure(ours), BARE: Figure(bare)})


def _verdict(ours: Figure, best: float) -> str:
    won, lost = ("faster", "slower") if ours.unit == _SECONDS else ("less", "more")
    if ours.median <= best:
        return f"{best / ours.median:.1f}x {won}"
    return f"**{ours.median / best:.1f}x {lost}**"


def _brief(value: float) -> str:
    """Three digits."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:#.3g}".rstrip(".")
