"""The quality of what is mined: vocabulary and affinities. FOLDER holds the public data."""

import csv
import gzip
import statistics
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import command

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import logs
import visits

SEEDS = (201, 202, 203)
HABITS = {
    "ordinary": visits.Habits(),
    "thin: about 8 users a typo": visits.Habits(users=8),
    "a quarter retry": visits.Habits(retries=0.25),
    "30% click rate": visits.Habits(clicks=0.3, stray_clicks=0.04),
    "clicks on wrong results": visits.Habits(stray_clicks=0.2),
    "40% switch between look-alikes": visits.Habits(switches=0.4),
    "one-word typos, long look-alikes": visits.Habits(reversed=True),
}


@contextmanager
def exports(rows):
    """A function from what to export to its rows, in a fresh loop that holds these signals."""
    from clickloop.formats import Export
    from clickloop.steps import ingest, mined
    from clickloop.store.loop import Loop

    with tempfile.TemporaryDirectory() as folder, Loop.open(Path(folder, "home")) as loop:
        ingest.ingest(loop, [logs.write(rows, Path(folder, "log.csv"))])

        def export(what):
            mined.export(loop, Export(what), out := Path(folder, "out.csv"), None)
            return logs.read(out)

        yield export


def vocabulary(data: Path) -> None:
    kinds = ("misspellings", "acronyms", "related")
    print("| visits |", *(f"{kind}: precision, recall |" for kind in kinds))
    for name, habits in HABITS.items():
        found = {kind: [] for kind in kinds}
        for seed in SEEDS:
            rows, truth = visits.with_vocabulary(data, habits, seed)
            with exports(rows) as export:
                for kind in kinds:
                    found[kind].append(visits.scores(kind, export(kind), truth))
        means = ([statistics.mean(column) for column in zip(*found[kind], strict=True)] for kind in kinds)
        print(f"| {name} |", *("{:.1%}, {:.1%} |".format(*mean) for mean in means), flush=True)


def splits(data: Path):
    """Each log's name, its rows, which of them are held out, and its ideal affinities if they are known."""
    for users, docs, tastes in ((5000, 5000, 50), (2000, 3000, 30), (600, 400, 8)):
        rows, ideal = visits.with_tastes(SEEDS[0], users, docs, tastes)
        name = f"simulated: {users:,} users, {docs:,} documents, {tastes} tastes"
        yield name, rows, lambda row: row[1] >= str(logs.day(12)), ideal
    with gzip.open(data / "clara2/signals.csv.gz", "rt") as file:
        rows = [[*row, ""] for row in list(csv.reader(file))[1:]]
    yield "CLARA2, last 12 days", rows, lambda row: row[1] >= "2026-03-13", None
    # Its user ids are visits, so nobody comes back on a later day.
    searches = sorted((row[1], row[2], row[0]) for row in rows if row[3] == "query")
    firsts, lasts = ({user: search for _, user, search in order} for order in (searches[::-1], searches))
    held = set(lasts.values()) - set(firsts.values())
    yield "CLARA2, each visit's last search", rows, lambda row: row[0] in held, None


def affinities(data: Path) -> None:
    print("| log | later clicks | users | affinities | popularity | ratio | ratio if tastes were known |")
    for name, rows, held_out, ideal in splits(data):
        past, future = ([row for row in rows if held_out(row) == later] for later in (False, True))
        with exports(past) as export:
            found, fallback = export("affinities"), export("popular")
        clicks = [[(row[2], row[4]) for row in part if row[3] == "click"] for part in (past, future)]
        for scope, only_new in (("all", False), ("on new documents", True)):
            users, ours, popular = visits.recalls(found, fallback, *clicks, only_new)
            best = ideal and visits.recalls(ideal, fallback, *clicks, only_new)[1]
            ratios = (f"{recall / popular:.1f} |" if recall and popular else "|" for recall in (ours, best))
            print(f"| {name} | {scope} | {users:,} | {ours:.3f} | {popular:.3f} |", *ratios, flush=True)


if __name__ == "__main__":
    command.run(__doc__, vocabulary, affinities)
