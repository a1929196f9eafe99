"""Redraws the tables and charts of docs/performance.md from the CSV files in docs/figures."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"

MEANS = {
    "light contention": "light",
    "heavy contention": "heavy",
    "worst cell": "worst cell",
}
# The tables that show only some of a file: each column with the start of its summary, and the rows.
TOPICS: dict[str, tuple[dict[str, str], list[str]]] = {
    "atomics": (
        MEANS,
        [
            *(f"uint8 {name}" for name in ("xor", "add", "exchange", "max")),
            *(f"uint8 {name}, off the grid" for name in ("add", "max")),
            "uint8 add by a compare-exchange loop",
            "uint8 add by fetch_update, against that loop",
            *(f"uint16 {name}" for name in ("add", "max")),
            "half add, against atomicAdd",
            "half add, against a pair's atomicAdd",
            "float max",
            "uint32 add",
        ],
    ),
    "tally": (
        MEANS,
        [
            f"tally of {name}"
            for name in ("uint8", "half", "half, against a pair's atomicAdd", "uint32", "float")
        ],
    ),
    "grouped_gpu": (
        {
            "up to 2^20": "against CUB up to",
            "from 2^24": "against CUB from",
            "worst row": "against CUB, worst",
            "share of the floor at 2^28, at worst": "4- and 8-byte",
        },
        [
            "reduce_by_key",
            "reduce_by_key of gathered values",
            "run_length_encode",
            "scans",
            "segmented_reduce",
        ],
    ),
}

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


def summary(table: Table, start: str) -> str:
    found = (cells["measured"] for name, cells in table.summaries.items() if name.startswith(start))
    return next((f"{ratio:.0f}" if ratio >= 20 else f"{ratio:.2f}" for ratio in found), "")


def best_peer(row: dict[str, float]) -> str:
    return min(
        (name for name in row if name not in ("cupola", "floor")), key=lambda name: row[name]
    )


def jobs_table(run: Run) -> str:
    rows = []
    for job, table in run.tables.items():
        ((size, row),) = table.rows.items()
        peer = best_peer(row)
        times = (f"{row[name]:.0f}" for name in ("floor", "cupola", peer))
        rows.append([f"{job}: {size}", *times, peer, f"{row[peer] / row['cupola']:.2f}"])
    return markdown(["Job, in µs", "floor", "cupola", "best peer", "which", "gain"], rows)


def cpu_table(runs: list[Run]) -> str:
    tables = {title: table for run in runs for title, table in run.tables.items()}
    titles = [title.removesuffix(", seq") for title in tables if title.endswith(", seq")]
    columns = [(where, start) for where in ("seq", "par") for start in ("geometric", "worst row")]
    rows = [
        [title, *(summary(tables[f"{title}, {where}"], start) for where, start in columns)]
        for title in titles
    ]
    return markdown(["Gain", "`seq`", "worst row", "`par`", "worst row"], rows)


def plain_table(run: Run) -> str:
    """A row for each table, with all its summaries in words."""
    rows = [
        [title, "; ".join(f"{name} {summary(table, name)}" for name in table.summaries)]
        for title, table in run.tables.items()
        if table.summaries
    ]
    return markdown(["Table", "Gains"], rows).replace("---:", "---")


def section(name: str, runs: dict[str, Run]) -> str:
    files = ["grouped_cpu", "index_cpu"] if name == "cpu" else [name]
    run = runs[files[0]]
    if name in TOPICS:
        columns, titles = TOPICS[name]
        rows = [
            [title, *(summary(run.tables[title], start) for start in columns.values())]
            for title in titles
        ]
        table = markdown(["Gain", *columns], rows)
    elif name == "cpu":
        table = cpu_table([runs[file] for file in files])
    else:
        table = jobs_table(run) if name == "jobs" else plain_table(run)
    links = ", ".join(f"[{file}.csv](figures/{file}.csv)" for file in files)
    return f"{table}\n{run.machine}. Every row: {links}.\n"


def save(figure: Figure, name: str) -> None:
    figure.savefig(DOCS / "figures" / name, metadata={"Date": None}, bbox_inches="tight")


def draw_headlines(runs: dict[str, Run]) -> None:
    jobs = {}
    for job, table in runs["jobs"].tables.items():
        (row,) = table.rows.values()
        jobs[f"{job} ({best_peer(row)})"] = row[best_peer(row)] / row["cupola"]
    atomics = {
        f"{title}, {load} contention": runs["atomics"]
        .tables[title]
        .summaries[f"{load} contention, geometric mean"]["measured"]
        for load in ("heavy", "light")
        for title in ("uint8 add", "uint16 add", "uint8 max")
    }
    groups = {
        "Whole jobs, against the best alternative": dict(
            sorted(jobs.items(), key=lambda job: -job[1])
        ),
        "atomic_ref, against libcu++": atomics,
    }
    figure = Figure(figsize=(6, 5.4), layout="constrained")
    panels = figure.subplots(2, sharex=True, height_ratios=[len(jobs), len(atomics)])
    ticks = [2.0**power for power in range(-1, 6)]
    for axes, (title, gains) in zip(panels, groups.items(), strict=True):
        colours = ["C0" if gain >= 1 else "C3" for gain in gains.values()]
        bars = axes.barh(list(gains), [gain - 1 for gain in gains.values()], left=1, color=colours)
        axes.bar_label(bars, [f"{gain:.2f}" for gain in gains.values()], padding=3)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_title(title, fontsize="medium", loc="left")
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.set_xlim(ticks[0], ticks[-1] * 1.3)
        axes.invert_yaxis()
    panels[-1].set_xlabel("times as fast")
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
        lambda match: match[1] + section(match[2], runs) + match[3],
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
