import re
from pathlib import Path

import pytest
from long_jobs import FAMILY, MODEL

import gibbsgraph as gg
from gibbsgraph import limits


def test_the_manual_lists_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    rows = {
        f"| `{name}` | {limit.maximum:,} | {limit.unit} |"
        for name, limit in vars(limits).items()
        if isinstance(limit, limits.Limit)
    }
    assert set(re.findall(r"^\| `[A-Z_]+` \|.*?\|.*?\|", page, re.MULTILINE)) == rows


@pytest.mark.parametrize(
    ("job", "size"),
    [
        (lambda: gg.Graph(10**9), "1,000,000,000 nodes"),
        (lambda: gg.null_model([19_999] * 20_000), "199,990,000 edges"),
        (lambda: gg.exact(MODEL), "30 nodes"),
        (lambda: gg.sample(MODEL, draws=10**9, burnin=0, thin=1, observe="edges"), "0,000,000 values"),
        (lambda: gg.statistics(gg.Graph(2), "edges" + " " * 10**6), "1,000,005 characters"),
        (lambda: gg.sweep(FAMILY, {"temperature": range(1, 100_001)}), "1,000,000,000 values"),
    ],
)
def test_a_refusal_gives_the_size(job, size):
    with pytest.raises(gg.LimitError, match=size):
        job()
