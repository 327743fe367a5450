"""The table that the benchmarks print, and the chart that is drawn from it."""

import pytest

from benchmarks import chart
from benchmarks.results import BARE, OURS, Figure, Row


@pytest.mark.parametrize(
    ("figures", "cells"),
    [
        ({OURS: Figure([0.01, 0.02, 0.09])}, "20 ms (15 to 55) |  |  |  | "),
        ({OURS: Figure([1.5]), BARE: Figure([1.2])}, "1.50 s | 1.20 s | 1.25x |  | "),
        (
            {OURS: Figure([2]), "A": Figure([400], note="5 requests/s"), "B": Figure([9])},
            "2 s |  |  | A: 400 s, 5 requests/s<br>B: 9 s | 4.5x faster",
        ),
        (
            {OURS: Figure([300], "MiB"), "A": Figure([60], "MiB")},
            "300 MiB |  |  | A: 60 MiB | **5.0x more**",
        ),
    ],
)
def test_a_row_compares_with_the_best_peer_and_stresses_a_loss(figures, cells):
    assert str(Row("Work", figures)) == f"| Work | {cells} |"


def test_the_chart_is_that_of_the_table():
    drawn = chart.draw(chart.TABLE.read_text())
    assert "slower" in drawn
    assert chart.CHART.read_text() == drawn, "run: python -m benchmarks.chart"
