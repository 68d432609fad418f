"""What the benchmark prints: progress on stderr, and Markdown on stdout."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, median, quantiles


@dataclass(frozen=True)
class Verdict:
    measure: str
    target: str
    measured: str
    is_met: bool


def progress(text: str) -> None:
    print(text, file=sys.stderr)


def spread(samples: Sequence[float], decimals: int = 0) -> str:
    """The median, and the range."""
    middle, least, most = (f"{pick(samples):,.{decimals}f}" for pick in (median, min, max))
    return f"{middle} ({least}-{most})"


def mean_and_tail(milliseconds: Sequence[float]) -> str:
    return f"{mean(milliseconds):.1f} ms (p95 {quantiles(milliseconds, n=20)[-1]:.1f})"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (heads, ["---"] * len(heads), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def chart(title: str, bars: Mapping[str, float]) -> None:
    """In Mermaid, which a Markdown page draws."""
    names = ", ".join(f'"{name}"' for name in bars)
    print("```mermaid", "xychart-beta horizontal", f'  title "{title}"', sep="\n")
    print(f"  x-axis [{names}]", f"  y-axis 0 --> {max(bars.values()) * 1.1:.0f}", sep="\n")
    print(f"  bar {[round(each) for each in bars.values()]}", "```\n", sep="\n", flush=True)


def verdicts(reached: Iterable[Verdict]) -> None:
    table(
        ["Measure", "Target", "Measured", "Met"],
        [[v.measure, v.target, v.measured, "yes" if v.is_met else "**no**"] for v in reached],
    )
