"""Draw docs/images/benchmarks.png from the tables of docs/benchmarks.md, where each figure stands once."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
OURS, OTHERS = "#0f6b5c", "#b9b6ab"


def table(first_column: str) -> list[dict[str, str]]:
    found = re.search(rf"^\| {first_column} \|.*?\n\n", (DOCS / "benchmarks.md").read_text(), re.MULTILINE | re.DOTALL)
    assert found, first_column
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in found[0].strip().split("\n"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def bars(axes: plt.Axes, title: str, values: dict[str, str]) -> None:
    colours = [OTHERS if name.startswith(("mem0", "mcp")) else OURS for name in values]
    labels = [name.replace(", ", ",\n") for name in values]
    drawn = axes.barh(labels, [float(value.replace(",", "")) for value in values.values()], color=colours)
    axes.bar_label(drawn, list(values.values()), padding=3)
    axes.set_title(title, loc="left", fontsize=10)
    axes.set(xticks=[], yinverted=True, xmargin=0.2)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def main() -> None:
    peers = [row for row in table("Server") if row["Entries"] == "10,000"]
    figure, (recall, speed, scale) = plt.subplots(1, 3, figsize=(13, 2.6), layout="constrained")
    bars(recall, "Recall@5 among 10,000 entries", {row["Server"]: row["Recall@5"] for row in peers})
    bars(
        speed, "Search time among 10,000 entries ÷ Keepwell's", {row["Server"]: row["Time ÷ Keepwell"] for row in peers}
    )
    bars(
        scale,
        "Keepwell's median search ÷ the floor",
        {row["Entries"]: row["Median ÷ floor"] for row in table("Entries")},
    )
    figure.savefig(DOCS / "images/benchmarks.png", dpi=110)


if __name__ == "__main__":
    main()
