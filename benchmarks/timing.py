"""Times whole processes, start-up included."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    gigabytes: float
    out: str = ""

    def __add__(self, other: "Timed") -> "Timed":
        peak = max(self.gigabytes, other.gigabytes)
        return Timed(self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, peak, other.out)

    def __str__(self) -> str:
        return f"{self.seconds:.{1 + (self.seconds < 1)}f} s" + f", {self.gigabytes:.1f} GB" * (
            self.gigabytes > 0.5
        )


def python(*arguments: object, refusable: bool = False, **environment: object) -> Timed:
    """`time` starts it, since a child of this process would inherit this one's peak memory."""
    with tempfile.NamedTemporaryFile("r") as usage:
        command = ["/usr/bin/time", "-qo", usage.name, "-f", "%U %S %M", sys.executable, *map(str, arguments)]
        given = os.environ | {name: str(value) for name, value in environment.items()}
        started = time.perf_counter()
        done = subprocess.run(command, env=given, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode > refusable or "Traceback" in done.stderr:
            raise SystemExit(f"{arguments} failed:\n{done.stderr[-2000:]}")
        user, system, kilobytes = map(float, usage.read().split())
    return Timed(seconds, user + system, kilobytes / 1e6, done.stdout)


@dataclass(frozen=True)
class Home:
    path: Path

    @staticmethod
    def new(path: Path, settings: str = "") -> "Home":
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        (path / "clickloop.toml").write_text(settings)
        return Home(path)

    def __call__(self, *arguments: object, refusable: bool = False) -> Timed:
        return python("-m", "clickloop", *arguments, refusable=refusable, CLICKLOOP_HOME=self.path)

    def gigabytes(self, pattern: str = "**/*") -> float:
        return sum(path.stat().st_size for path in self.path.glob(pattern) if path.is_file()) / 1e9


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
