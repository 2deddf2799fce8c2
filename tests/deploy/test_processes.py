import os
import subprocess
import sys

import psutil
import pytest

from clickloop.deploy import processes

STUBBORN = """
import signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(subprocess.Popen(["sleep", "60"], start_new_session=True).pid, flush=True)
time.sleep(60)
"""


def test_a_failing_block_stops_its_stubborn_descendants_and_no_other_process(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.2)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as earlier:
        with pytest.raises(ZeroDivisionError), processes.stopping_children():
            child = processes.start(
                [sys.executable, "-c", STUBBORN], os.environ, tmp_path / "log", piped=True
            )
            family = [psutil.Process(child.pid), psutil.Process(int(child.stdout.readline()))]
            raise ZeroDivisionError
        _, alive = psutil.wait_procs(family, timeout=2)
        assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
        assert earlier.poll() is None
