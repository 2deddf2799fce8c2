import runpy
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from random import Random

import logs
import sites
from clickloop_client import Client

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/rag/retriever.py"


def test_a_session_at_its_prompt_logs_signals_that_all_join(cli):
    typed = 'how do I "roll back"?\n+ c2\n?!\n\n\n'
    subprocess.run(
        [sys.executable, EXAMPLE, ROOT / "docs"], input=typed, text=True, check=True, capture_output=True
    )
    cli("ingest", "signals.jsonl")
    account = cli("signals", "--json").json
    assert (account["read"], account["used"]) == (6, 6)


def test_thumbs_and_copies_pin_the_passage_that_answers_and_win(site, tmp_path):
    # The engine likes the passages that repeat the question's word.
    passages = {f"p{n}": "refund " * (9 - n) + "policy " * n for n in range(6)}
    make, random = runpy.run_path(EXAMPLE)["Retriever"], Random(0)
    for _ in range(2):
        log = tmp_path / f"{site.today}.jsonl"
        retriever = make(passages, Client(site.release), log)
        for n in range(900):
            now = datetime.fromisoformat(logs.at(site.today + n % 3, n))
            page = retriever.retrieve("Refund?", f"u{site.today}-{n}", now)
            # A model leans on its first passage, and readers copy the one that helped.
            liked = random.random() < {0: 0.8, 1: 0.5, 2: 0.3}.get([*page.results, "p2"].index("p2"), 0.1)
            retriever.feedback(page, "thumbs_up" if liked else "thumbs_down", now=now)
            if liked and "p2" in page.results and random.random() < 0.6:
                retriever.feedback(page, "copy", "p2", now)
        site.cli("ingest", log)
        site.today += 3
        status = site.run(code=None)
    assert sites.verdicts(status)[0] == "win"
    assert make(passages, Client(site.release), log).retrieve("refund?", "").results[0] == "p2"
