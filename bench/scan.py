#!/usr/bin/env python3
"""Time tfscrub beside Kingfisher and Trivy, and print the figures as Markdown.

`bench/install-peers` installs those two. Neither is allowed to use the network.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import measure
import workload
from measure import MEGABYTE, Cost

INPUTS = ["small", "big", "huge", "tree", *workload.SECRET_COUNTS]
SCAN, REDACT, KINGFISHER, TRIVY = (
    "tfscrub scan",
    "tfscrub redact",
    "Kingfisher",
    "Trivy",
)

Costs = dict[tuple[str, str], Cost]


@dataclass(frozen=True)
class Tool:
    name: str
    program: Path
    arguments: str
    statuses: tuple[int, ...]
    inputs: tuple[str, ...]


def tools(binary: Path) -> list[Tool]:
    files = tuple(name for name in INPUTS if name != "tree")
    compared = ("small", "big", "huge", "tree")
    return [
        Tool(SCAN, binary, "scan --format json", (0, 1), tuple(INPUTS)),
        Tool(REDACT, binary, "redact", (0,), files),
        Tool(
            KINGFISHER,
            measure.LAB / "peers-py/bin/kingfisher",
            "scan --no-validate --no-update-check --format json",
            (0, 200),
            compared,
        ),
        Tool(
            TRIVY,
            measure.LAB / "peers/bin/trivy",
            "fs --scanners secret --format json --timeout 1h"
            " --offline-scan --skip-version-check --disable-telemetry",
            (0,),
            compared,
        ),
    ]


def megabytes(path: Path) -> float:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files) / MEGABYTE


def ratios(costs: Costs, paths: dict[str, Path]) -> Iterator[list[str]]:
    comparisons = [
        ((KINGFISHER, "tree"), (SCAN, "tree"), "at least 5"),
        ((TRIVY, "small"), (SCAN, "small"), "at least 20"),
        ((SCAN, "huge"), (SCAN, "big"), "at most 12"),
        ((REDACT, "big"), (SCAN, "big"), "at most 2"),
        ((REDACT, "huge"), (SCAN, "huge"), "at most 2"),
        ((SCAN, "secrets-50k"), (SCAN, "secrets-5k"), "about 10"),
    ]
    for above, below, target in comparisons:
        if above in costs and below in costs and costs[below].finished:
            bound = "" if costs[above].finished else "over "
            ratio = costs[above].seconds / costs[below].seconds
            name = f"{', '.join(above)} ÷ {', '.join(below)}"
            yield [name, f"{bound}{ratio:.1f}", target]
    if huge := costs.get((SCAN, "huge")):
        allowed = f"at most {2 * megabytes(paths['huge']) + 50:.0f} MB"
        yield [f"{SCAN}, huge: peak memory", f"{huge.megabytes:.0f} MB", allowed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=workload.DEFAULT_FOLDER)
    parser.add_argument("--binary", type=Path, default=measure.RELEASE_BINARY)
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    parser.add_argument("--timeout", type=float, default=100, help="seconds for a run")
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()

    chosen = tools(options.binary)[: 2 if options.no_peers else None]
    if missing := [str(tool.program) for tool in chosen if not tool.program.exists()]:
        parser.error(f"{missing[0]} is missing")
    if options.folder == workload.DEFAULT_FOLDER and not options.folder.exists():
        # In another process, so that its memory does not count towards the peaks.
        subprocess.run([sys.executable, workload.__file__], stdout=2, check=True)
    paths = {
        name: path
        for name in options.only
        for path in (options.folder / name, options.folder / f"{name}.tfstate")
        if path.exists()
    }
    if not paths:
        parser.error(f"{options.folder} holds no workload")

    costs: Costs = {}
    with tempfile.TemporaryDirectory() as home:
        for name, path in paths.items():
            for tool in (tool for tool in chosen if name in tool.inputs):
                command = [str(tool.program), *tool.arguments.split(), str(path)]
                if name == next(iter(paths)):
                    # Kingfisher compiles its rules on the first run, and keeps them.
                    measure.once(
                        command, {"HOME": home}, tool.statuses, options.timeout
                    )
                # A run of a few milliseconds is easily disturbed.
                runs = options.runs * (10 if name == "small" else 1)
                costs[tool.name, name] = measure.typical(
                    command, {"HOME": home}, tool.statuses, options.timeout, runs
                )
                print(f"{tool.name}, {name}: {costs[tool.name, name]}", file=sys.stderr)

    measure.print_table(
        ["", *(f"{name} ({megabytes(path):.3g} MB)" for name, path in paths.items())],
        [
            [tool.name, *(costs.get((tool.name, name), "") for name in paths)]
            for tool in chosen
        ],
    )
    measure.print_table(["", "Measured", "Target"], list(ratios(costs, paths)))


if __name__ == "__main__":
    main()
