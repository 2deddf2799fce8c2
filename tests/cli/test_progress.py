import time

import logs
from clickloop import progress
from clickloop.judgments import grading


def test_a_slow_step_says_what_it_is_doing_on_standard_error(cli, monkeypatch):
    grade = grading.grade
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(grading, "grade", lambda *given: time.sleep(1) or grade(*given))
    cli("ingest", logs.write(logs.healthy(0)))
    done = cli("judge", "--json")
    assert "Joining the signals of 2026-03-02 to 2026-03-02 (1 of 1)" in done.err
    assert "Judging 2026-03-02 to 2026-03-02: 1 s so far" in done.err
    assert done.json["judgments"] == 4
