"""Child processes that never outlive the block that started them."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

HOST = "127.0.0.1"
GRACE_SECONDS = 5


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def start(
    command: Sequence[str], environment: Mapping[str, str], log: Path, *, piped: bool = False
) -> subprocess.Popen[str]:
    """In a session of its own, so that Ctrl-C reaches only the parent, which stops things in order."""
    with log.open("a") as output:
        return subprocess.Popen(
            command,
            env=environment,
            cwd=log.parent,
            stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else output,
            stderr=output,
            text=True,
            start_new_session=True,
        )


@contextmanager
def stopping_children() -> Iterator[None]:
    """Stop every process started inside the block, and its descendants, however the block ends."""
    earlier = psutil.Process().children()
    try:
        yield
    finally:
        _stop([child for child in psutil.Process().children() if child not in earlier])


def _stop(children: list[psutil.Process]) -> None:
    family = list(children)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            family += child.children(recursive=True)
            child.terminate()
    psutil.wait_procs(children, timeout=GRACE_SECONDS)
    # The groups hold whatever was forked since the list was made. The list holds whatever left its group.
    for child in children:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(children)
