from pathlib import Path
from tempfile import mkdtemp

from hypothesis import given, settings
from hypothesis import strategies as st

import logs
import messy
from clickloop.steps import ingest, judgments, signals
from clickloop.store.loop import Loop


def outcome(folder, deliveries):
    with Loop.open(Path(mkdtemp(dir=folder))) as loop:
        for rows, run in deliveries:
            ingest.ingest(loop, [logs.write(rows, loop.home / f"{len(rows) % 2}.csv")])
            if run:
                signals.refresh(loop)
        judgments.hand_out(loop, loop.home / "judgments.csv", None)
        account = signals.refresh(loop)
        assert account.read == account.used + sum(account.set_aside.values())
        days = [(day.day, day.status, day.searches) for day in account.days]
        return (loop.home / "judgments.csv").read_text(), account.used, days


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), pieces=st.integers(2, 5), random=st.randoms(use_true_random=True))
def test_any_split_order_repetition_and_lateness_gives_the_same_judgments(tmp_path, seed, pieces, random):
    rows = messy.log(seed)
    arriving = rows + random.choices(rows, k=random.randrange(len(rows)))
    random.shuffle(arriving)
    files = [arriving[start::pieces] for start in range(pieces)]
    deliveries = [(file, random.random() < 0.7) for file in files + random.choices(files)]
    assert outcome(tmp_path, deliveries) == outcome(tmp_path, [(rows, False)])
