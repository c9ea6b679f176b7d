"""python -m benchmarks.detection [SET...]: run what the folder still lacks, then print the table."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import harness
from benchmarks.detection.changes import SETS, Change
from benchmarks.detection.vendor import MODEL, Vendor
from harness.core.stats import rate
from harness.errors import unknown

SUITE = "lender"
Outcome = dict[str, Any]


def read(results: Path) -> list[Outcome]:
    return [json.loads(line) for line in results.read_bytes().splitlines()] if results.exists() else []


def run_missing(sets: list[str], folder: Path, deadline: float) -> None:
    results = folder / "results.jsonl"
    done = {(outcome["set"], outcome["change"], outcome["run"]) for outcome in read(results)}
    wanted = [(name, change, run) for name in sets for change in SETS[name] for run in range(1, change.runs + 1)]
    with Vendor(folder) as vendor:
        options: Outcome = {"base_url": vendor.url, "key": folder / "signing.key", "concurrency": 8, "progress": False}
        for name, change, run in wanted:
            if (name, change.name, run) in done:
                continue
            baseline = folder / f"baseline{'-bare' * change.bare}.json"
            if not baseline.exists() and time.monotonic() < deadline:
                vendor.apply(Change("unchanged", None, bare=change.bare))
                harness.baseline(SUITE, MODEL, output=baseline, **options)
            if time.monotonic() > deadline:
                return
            vendor.apply(change)
            started = time.monotonic()
            output = folder / f"{name}-{SETS[name].index(change) + 1}-{run}" / "pack.json"
            pack = harness.check(baseline, output=output, overwrite=True, **options).to_dict()
            outcome = {"set": name, "change": change.name, "run": run, "lane": change.lane}
            outcome |= {field: pack[field] for field in ("verdict", "lanes", "complete", "calls", "tokens")}
            with results.open("a", encoding="utf-8") as file:
                print(json.dumps(outcome | {"seconds": round(time.monotonic() - started)}), file=file)


def table(sets: list[str], outcomes: list[Outcome]) -> str:
    lines = [
        "| Set | Change | Runs | ALERT | In the right lane | WATCH | Other lanes at ALERT | Most calls | Most tokens |",
        "|---" * 9 + "|",
    ]
    for name, change in [(group, each) for group in sets for each in SETS[group]]:
        runs = [found for found in outcomes if (found["set"], found["change"]) == (name, change.name)]
        alerts, watches = (sum(run["verdict"] == verdict for run in runs) for verdict in ("ALERT", "WATCH"))
        alerting = [lane for run in runs for lane, verdict in run["lanes"].items() if verdict == "ALERT"]
        cells = [
            f"{len(runs)} of {change.runs}",
            alerts if change.lane else f"{alerts}: {rate(alerts, len(runs))}",
            f"{alerting.count(change.lane)} ({change.lane})" if change.lane else "-",
            watches,
            ", ".join(dict.fromkeys(lane for lane in alerting if lane != change.lane)) or "none",
            max((run["calls"] for run in runs), default=0),
            f"{most:,}" if (most := max((run["tokens"] or 0 for run in runs), default=0)) else "-",
        ]
        lines.append(f"| {' | '.join(map(str, [name, change.name, *(cells if runs else ['not run'] + [''] * 6)]))} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["main", "unchanged", "extra", "again"], help=", ".join(SETS))
    parser.add_argument("--folder", type=Path, default=Path("work", "detection"), help="for packs and results")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no run after this long")
    args = parser.parse_args()
    for name in set(args.sets) - SETS.keys():
        parser.error(str(unknown("set", name, SETS)))
    args.folder.mkdir(parents=True, exist_ok=True)
    run_missing(args.sets, args.folder, time.monotonic() + 60 * args.minutes)
    print(table(args.sets, read(args.folder / "results.jsonl")))


if __name__ == "__main__":
    main()
