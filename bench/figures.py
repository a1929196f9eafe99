"""Redraws the tables and charts of docs/performance.md from the CSV files in docs/figures."""

import csv
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"

# Label, file, table and summary of each bar.
HEADLINES = [
    ("8-bit fetch_xor, libcu++", "atomics", "uint8 xor", "geometric mean"),
    ("8-bit fetch_add, libcu++", "atomics", "uint8 add", "geometric mean"),
    ("16-bit fetch_add, libcu++", "atomics", "uint16 add", "geometric mean"),
    ("float fetch_max, libcu++", "atomics", "float max", "geometric mean"),
    ("8-bit tally, libcu++", "tally", "tally of uint8", "geometric mean"),
    ("half tally, atomicAdd", "tally", "tally of half", "geometric mean"),
    (
        "histogram, CUB or atomicAdd",
        "index_gpu",
        "histogram of 32-bit indices",
        "against the better peer, geo",
    ),
    (
        "float reduce_by_index, atomicAdd",
        "index_gpu",
        "reduce_by_index, float sums",
        "against atomicAdd, geo",
    ),
    ("segmented_reduce, CUB", "grouped_gpu", "segmented_reduce", "against CUB, geo"),
    ("run_length_encode, CUB", "grouped_gpu", "run_length_encode", "against CUB, geo"),
    ("reduce_by_key, CUB", "grouped_gpu", "reduce_by_key", "against CUB, geo"),
    ("scans, CUB", "grouped_gpu", "scans", "against CUB, geo"),
    ("reduce_by_key on seq, Thrust", "grouped_cpu", "reduce_by_key, seq", "geometric mean"),
    ("reduce_by_key on par, Thrust", "grouped_cpu", "reduce_by_key, par", "geometric mean"),
]

Cells = dict[str, dict[str, float]]


@dataclass
class Table:
    rows: Cells = field(default_factory=dict)
    summaries: Cells = field(default_factory=dict)


@dataclass
class Run:
    machine: str
    tables: dict[str, Table]


def read(path: Path) -> Run:
    run = Run("", {})
    with path.open(newline="", encoding="utf-8") as file:
        for record in csv.DictReader(file):
            run.machine = record["machine"]
            table = run.tables.setdefault(record["table"], Table())
            cells = table.summaries if record["unit"] == "ratio" else table.rows
            cells.setdefault(record["row"], {})[record["column"]] = float(record["value"])
    return run


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])


def verdict(summary: dict[str, float]) -> str:
    measured, target = summary["measured"], summary.get("target")
    if target is None:
        return f"{measured:.2f}"
    return (
        f"{measured:.2f} ({target:.2f})"
        if measured >= target
        else f"**{measured:.3g}** ({target:.2f})"
    )


def summaries(run: Run) -> str:
    """A row for each table where the tables share their summaries, else one for each summary."""
    tables = {title: table.summaries for title, table in run.tables.items() if table.summaries}
    labels = list(dict.fromkeys(label for cells in tables.values() for label in cells))
    if len(labels) < len(tables):
        rows = [
            [title, *(verdict(cells[label]) if label in cells else "" for label in labels)]
            for title, cells in tables.items()
        ]
        return markdown(["Gain (target)", *labels], rows)
    rows = [
        [f"{title}: {label}", verdict(summary)]
        for title, cells in tables.items()
        for label, summary in cells.items()
    ]
    return markdown(["Measure", "Gain (target)"], rows)


def section(name: str, run: Run) -> str:
    return f"{run.machine}. [Every row](figures/{name}.csv).\n\n{summaries(run)}"


def save(figure: Figure, name: str) -> None:
    figure.savefig(DOCS / "figures" / name, metadata={"Date": None}, bbox_inches="tight")


def draw_headlines(runs: dict[str, Run]) -> None:
    gains = {
        label: summary["measured"]
        for label, file, title, start in HEADLINES
        for name, summary in runs[file].tables[title].summaries.items()
        if name.startswith(start)
    }
    figure = Figure(figsize=(6, 4.4))
    axes = figure.subplots()
    bars = axes.barh(list(gains), [gain - 1 for gain in gains.values()], left=1)
    axes.bar_label(bars, [f"{gain:.1f}" for gain in gains.values()], padding=3)
    axes.set_xscale("log")
    ticks = [2**power for power in range(math.ceil(math.log2(max(gains.values()))) + 1)]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
    axes.set_xlim(1, ticks[-1] * 1.2)
    axes.set_xlabel("times as fast as the peer named (geometric mean)")
    axes.invert_yaxis()
    save(figure, "headlines.svg")


def draw_contention(table: Table) -> None:
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    columns = list(next(iter(table.rows.values())))
    for i, column in enumerate(columns):
        places = [cell + (i - 1) * 0.27 for cell in range(len(table.rows))]
        axes.bar(places, [row[column] for row in table.rows.values()], 0.27, label=column)
    axes.set_xticks(range(len(table.rows)), list(table.rows), rotation=35, ha="right")
    axes.set_yscale("log")
    axes.set_ylabel("µs for 8-bit fetch_add")
    axes.legend(frameon=False)
    save(figure, "contention.svg")


def main() -> None:
    rcParams["svg.hashsalt"] = "cupola"  # the same data gives the same file
    rcParams["svg.fonttype"] = "none"
    rcParams["axes.spines.top"] = rcParams["axes.spines.right"] = False
    runs = {path.stem: read(path) for path in (DOCS / "figures").glob("*.csv")}
    draw_headlines(runs)
    draw_contention(runs["atomics"].tables["uint8 add"])

    page = DOCS / "performance.md"
    text = re.sub(
        r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)",
        lambda match: match[1] + section(match[2], runs[match[2]]) + match[3],
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
