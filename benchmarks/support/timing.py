"""Timing things against each other, so that a busy or a slow machine changes both sides alike."""

import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Times(NamedTuple):
    """Milliseconds."""

    median: float
    p95: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> "Times":
        return cls(statistics.median(samples), sorted(samples)[int(0.95 * (len(samples) - 1))])


def milliseconds(action: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return (time.perf_counter() - started) * 1000


def interleaved(actions: Mapping[str, Callable[[T], object]], inputs: Sequence[T], block: int = 20) -> dict[str, Times]:
    """Time each action on every input. They take turns by blocks, so that each runs warm and drift reaches all."""
    samples: dict[str, list[float]] = {name: [] for name in actions}
    for start in range(0, len(inputs), block):
        for name, action in actions.items():
            samples[name] += [milliseconds(action, each) for each in inputs[start : start + block]]
    return {name: Times.of(each) for name, each in samples.items()}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, with the machine under it."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    cpu = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else []
    machine = f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores"
    print(f"\n{machine}, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}\n", flush=True)
