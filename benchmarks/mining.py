"""Mining: `speed` on large simulated logs, and the quality of `vocabulary` and `affinities`."""

import argparse
import csv
import gzip
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb

from signals import clickloop

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import logs
import visits

HABITS = {
    "ordinary": visits.Habits(),
    "thin: about 8 users a typo": visits.Habits(users=8),
    "a quarter retry": visits.Habits(retries=0.25),
    "30% click rate": visits.Habits(clicks=0.3, stray_clicks=0.04),
    "clicks on wrong results": visits.Habits(stray_clicks=0.2),
    "40% switch between look-alikes": visits.Habits(switches=0.4),
    "one-word typos, long look-alikes": visits.Habits(reversed=True),
}

# Visits of three searches by users who come back. One query in twenty is a typo, and is typed again.
LOG = """
create macro unit(n, salt) as hash(n, salt) % 1000003 / 1000003.0;
create macro word(n) as translate(md5(n::varchar)[:5 + n % 5], '0123456789', 'ghiklmnopr');
create view searches as
with drawn as (
    select n, hash(n // 3, 'user') % ({size} // 10) as person,
        floor({size} / 20 * pow(unit(n // 3, 'query'), 3))::bigint as first
    from range({size}) as numbers (n)
),
meant as (
    select *, first % 20 = 19 and n % 3 = 0 as slip, case
        when first % 20 = 19 and n % 3 < 2 then first - 1
        when n % 3 = 0 then first
        else floor({size} / 20 * pow(unit(n, 'next'), 3) / 100)::bigint * 100 + person % 100
    end as query
    from drawn
)
select n, query, slip, n::varchar as query_id, 'u' || person as user_id,
    word(query // 7) || ' ' || word(query)[1 + slip::int:] as text,
    timestamp '2026-02-01' + to_seconds(n // 3 * 3 * 28 * 86400 // {size} + n % 3 * 60) as ts,
    [(hash(query // 3, rank + query % 3 * 2) % ({size} // 30) + slip::int)::varchar for rank in range(10)]
        as docs
from meant;
create view clicks as
select * from (select *, unnest(range(1, 11)) as rank from searches where not slip)
where unit(n, rank) < 0.25 / rank;
create view log as
select query_id, ts as "timestamp", user_id, 'query' as type, text as target from searches
union all select query_id, ts, user_id, 'results', array_to_string(docs, ',') from searches
union all select query_id, ts + to_seconds(rank * 5), user_id, 'click', docs[rank] from clicks
union all select query_id, ts + to_seconds(55), user_id, 'purchase', docs[rank] from clicks where n % 31 = 0;
"""


def log(options: argparse.Namespace) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false;" + LOG.format(size=options.searches[0]))
        db.execute("copy log to $out", {"out": str(options.folder / f"mining-{options.searches[0]}.parquet")})


def speed(options: argparse.Namespace) -> None:
    """Each figure is one `clickloop export`: start-up, mining, the suite, the file and the ledger's table."""
    options.folder.mkdir(exist_ok=True)
    print("| searches | queries | users | boosts | affinities | vocabulary | all three | CPU | peak memory |")
    for size in options.searches:
        path = options.folder / f"mining-{size}.parquet"
        if not path.exists():
            # In another process: a child's peak memory would include this one's.
            command = [__file__, "log", "--folder", options.folder, "--searches", str(size)]
            subprocess.run([sys.executable, *command], check=True)
        with tempfile.TemporaryDirectory(dir=options.folder) as home:
            clickloop(home, "ingest", path)
            clickloop(home, "signals")
            runs = [
                clickloop(home, "export", what, "--out", Path(home, f"{what}.csv"))
                for what in ("boosts", "affinities", "related")
            ]
        queries = duckdb.execute(
            "select count(distinct target) from read_parquet(?) where type = 'query'", [str(path)]
        )
        print(
            f"| {size:,} | {queries.fetchone()[0]:,} | {runs[1].report['summary']['users']:,} |",
            *(f"{run.seconds:.0f} s |" for run in runs),
            f"{sum(run.seconds for run in runs):.0f} s | {sum(run.cpu_seconds for run in runs):.0f} s |",
            f"{max(run.megabytes for run in runs):,.0f} MB |",
            flush=True,
        )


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


def vocabulary(options: argparse.Namespace) -> None:
    kinds = ("misspellings", "acronyms", "related")
    print("| visits |", *(f"{kind}: precision, recall |" for kind in kinds))
    for name, habits in HABITS.items():
        found = {kind: [] for kind in kinds}
        for seed in options.seeds:
            rows, truth = visits.with_vocabulary(options.data, habits, seed)
            with exports(rows) as export:
                for kind in kinds:
                    found[kind].append(visits.scores(kind, export(kind), truth))
        means = ([statistics.mean(column) for column in zip(*found[kind], strict=True)] for kind in kinds)
        print(f"| {name} |", *("{:.1%}, {:.1%} |".format(*mean) for mean in means), flush=True)


def splits(options: argparse.Namespace):
    """Each log's name, its rows, which of them are held out, and its ideal affinities if they are known."""
    for users, docs, tastes in ((5000, 5000, 50), (2000, 3000, 30), (600, 400, 8)):
        rows, ideal = visits.with_tastes(options.seeds[0], users, docs, tastes)
        name = f"simulated: {users:,} users, {docs:,} documents, {tastes} tastes"
        yield name, rows, lambda row: row[1] >= str(logs.day(12)), ideal
    with gzip.open(options.data / "clara2/signals.csv.gz", "rt") as file:
        rows = [[*row, ""] for row in list(csv.reader(file))[1:]]
    yield "CLARA2, last 12 days", rows, lambda row: row[1] >= "2026-03-13", None
    # Its user ids are visits, so nobody comes back on a later day.
    searches = sorted((row[1], row[2], row[0]) for row in rows if row[3] == "query")
    firsts, lasts = ({user: search for _, user, search in order} for order in (searches[::-1], searches))
    held = set(lasts.values()) - set(firsts.values())
    yield "CLARA2, each visit's last search", rows, lambda row: row[0] in held, None


def affinities(options: argparse.Namespace) -> None:
    print("| log | later clicks | users | affinities | popularity | ratio | ratio if tastes were known |")
    for name, rows, held_out, ideal in splits(options):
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
    parts = {part.__name__: part for part in (speed, vocabulary, affinities, log)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir()), help="where logs are kept"
    )
    parser.add_argument("--searches", type=int, nargs="+", default=[750_000, 3_000_000])
    parser.add_argument("--data", type=Path, default=os.environ.get("CLICKLOOP_TEST_DATA"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[201, 202, 203])
    chosen = parser.parse_args()
    parts[chosen.part](chosen)
