"""Signals a second through `clickloop ingest` and `clickloop signals`, start-up and checks included."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import synthetic


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    megabytes: float
    report: dict


def clickloop(home: str, *arguments: object) -> Timed:
    command = [sys.executable, "-m", "clickloop", *map(str, arguments), "--json"]
    started = time.perf_counter()
    environment = os.environ | {"CLICKLOOP_HOME": home}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    report = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    seconds = time.perf_counter() - started
    return Timed(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, json.loads(report))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the generated logs are kept")
    parser.add_argument("--searches", type=int, nargs="+", default=[10_000, 1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl"])
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    print("| input | searches | signals | ingest | join and check | signals a second | peak memory |")
    for form in options.formats:
        for searches in options.searches:
            log = options.folder / f"{searches}.{form}"
            # In another process: a child's peak memory would include this one's.
            subprocess.run([sys.executable, synthetic.__file__, log, str(searches)], check=True)
            with tempfile.TemporaryDirectory(dir=options.folder) as home:
                ingest, join = clickloop(home, "ingest", log), clickloop(home, "signals")
            read = join.report["read"]
            print(
                f"| {form} | {searches:,} | {read:,} | {ingest.seconds:.1f} s | {join.seconds:.1f} s "
                f"| {read / (ingest.seconds + join.seconds):,.0f} | "
                f"{max(ingest.megabytes, join.megabytes):,.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
