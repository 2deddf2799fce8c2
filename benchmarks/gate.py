"""The gate's error rates, and the traffic that it needs, in seeded simulations with 28 daily looks."""

import sys
import tempfile
from collections import Counter
from datetime import timedelta
from itertools import product
from pathlib import Path

import command
import numpy as np
import pandas as pd

from clickloop.experiments import measuring, metrics, statistics
from clickloop.experiments.statistics import COLUMNS, Arm, Estimate
from clickloop.experiments.verdict import MIN_USERS, Plan
from clickloop.steps import ingest, signals
from clickloop.store import days
from clickloop.store.loop import Loop

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import clicklogs
import trials
from trials import DAYS, ENGINE, GRADES, Site

RUNS, SITES = 2000, 10
USERS = (clicklogs.position_based, clicklogs.mixed, clicklogs.cascading)


def report(name: str, looks: list) -> None:
    counts = Counter(look.verdict for look in looks)
    shares = (f"{counts[verdict] / len(looks):.2%}" for verdict in ("win", "lose", "invalid", "inconclusive"))
    print("|", " | ".join([name, f"{len(looks):,}", *shares]), "|", flush=True)


def many(site: Site, order: np.ndarray, people: int, runs: int, **how: object) -> list:
    return [
        look
        for seed in range(SITES)
        for look in trials.trial(site, order, people, runs // SITES, seed, **how)
    ]


def no_effect(data: Path) -> None:
    print("| no effect | runs | win | lose | invalid | inconclusive |")
    for people in (700, 4_000, 40_000):
        report(f"simulated, {people:,} people", many(Site(), ENGINE, people, RUNS))
    with tempfile.TemporaryDirectory() as home, Loop.open(Path(home)) as loop, loop.sql() as sql:
        ingest.ingest(loop, [data / "clara2/signals.csv.gz"])
        built, tables = list(signals.refresh(loop).days), []
        start = built[-1].day - timedelta(DAYS - 1)
        for look in range(1, DAYS + 1):
            days.read(sql, [day for day in built if -DAYS <= (day.day - start).days < look])
            sql.db.execute("create or replace table changed (query varchar)")
            measuring.measure(sql, "audience", start, Plan(7, DAYS, 0.05, 1), everyone=True)
            tables.append(
                sql.arrow("experiments/users", since=start, by_user=True)
                .to_pandas()
                .set_index("user_id")[list(COLUMNS)]
            )
    looks = [statistics.capped(table.reindex(tables[-1].index, fill_value=0).to_numpy()) for table in tables]
    treated = np.random.default_rng(0).random((RUNS, len(looks[0]))) < 0.5
    report(
        f"CLARA2, {len(looks[0]):,} real users",
        trials.verdicts(trials.split(looks, looks, treated), len(looks[0])),
    )


def clickbait(_: Path) -> None:
    """The engine has clickbait at rank 6 of an otherwise ideal list, and the challenger pins it first."""
    print("| challenger | runs | win | lose | invalid | inconclusive |")
    order = trials.pinned(np.full(len(ENGINE), 5))
    for people in (1_000, 5_000):
        for share in (1.0, 0.3):
            site = Site(dwell_share=share, grades=trials.BAITED)
            report(
                f"clickbait, {people:,} people, dwell on {share:.0%}: gate", many(site, order, people, 1000)
            )
        report(
            f"clickbait, {people:,} people: click-rate test",
            many(site, order, people, 1000, test=trials.click_rate_test),
        )
    for users in USERS:
        report(f"ideal ranking, {users.__name__} users: gate", many(Site(users), trials.IDEAL, 5_000, 500))


def people_needed(looks: list[tuple[Arm, Arm]], ratio: statistics.Ratio, people: int) -> float:
    """For a win in 80% of runs. One large site gives each look's effect and error, which then scale."""
    found = [statistics.difference(*arms, ratio) for arms in looks]
    # Here each user is in both arms, so a real experiment on this site has twice the variance.
    effects, errors = np.array([(one.value, one.error * 2**0.5) for one in found]).T
    users, information = np.array([arms[0].users for arms in looks]), np.maximum.accumulate(errors**-2)
    steps = np.random.default_rng(0).normal(size=(4000, DAYS)) * np.diff(information, prepend=0) ** 0.5
    paths = steps.cumsum(1) / information
    margins = np.array(
        [
            Estimate(0, error).interval(n, users[-1] / 2, 0.05)[1]
            for error, n in zip(errors, users, strict=True)
        ]
    )
    for scale in np.geomspace(1e-3, 1e4, 1600):
        may_win = (np.arange(DAYS) >= 6) & (users * scale >= 2 * MIN_USERS)
        if (may_win & (effects * scale**0.5 + paths > margins)).any(1).mean() >= 0.8:
            return scale * people
    return np.inf


def traffic(_: Path) -> None:
    """The challenger changes some queries' pages. It improves all of those, or a quarter of them."""
    people, best, number = 200_000, GRADES.argmax(1), np.arange(len(GRADES))
    changed = (number % 7 == 3) & (best > 0)
    some = changed & (np.cumsum(changed) % 4 == 0)
    seen = trials.traffic(people, np.random.default_rng(0))
    affected, per_person = changed[seen.query], np.sum(seen.day >= 0) / people
    print(f"{affected.mean():.0%} of searches are affected. Searches are the site's, over {DAYS} days.")
    print(
        "| users | dwell | lift | gate | click rate | ratio | click rate, all traffic | gate's wins there |"
    )
    for users, (right, places) in product(USERS, ((changed, 0), (some, 0), (some, best - 1))):
        order = np.where(right[:, None], trials.pinned(best, places), ENGINE)
        for dwell in (1.0, 0.0):
            arms = [trials.outcomes(Site(users, dwell), seen, one, 0) for one in (ENGINE, order)]
            if dwell:  # A click-rate test is the same with and without it.
                rates = [trials.as_click_rate(*arm) for arm in arms]
                everything, click_rate = (
                    people_needed(whole_site(seen, rates, included, False), trials.CLICK_RATE, people)
                    for included in (affected | True, affected)
                )
            looks = whole_site(seen, [arm[0] for arm in arms], affected, True)
            gate = people_needed(looks, metrics.METRIC, people)
            lift = looks[-1][1].total("metric") / looks[-1][0].total("metric") - 1
            runs = many(Site(users, dwell), order, round(gate), 200, included=changed) if dwell else []
            wins = f"{np.mean([run.verdict == 'win' for run in runs]):.0%}" if runs else ""
            print(
                f"| {users.__name__} | {dwell:.0%} | {lift:+.0%} | {gate * per_person:,.0f} "
                f"| {click_rate * per_person:,.0f} | {gate / click_rate:.2f} "
                f"| {everything * per_person:,.0f} | {wins} |",
                flush=True,
            )


def whole_site(seen: trials.Traffic, arms: list, included: np.ndarray, staged: bool) -> list[tuple[Arm, Arm]]:
    by_arm = [trials.by_look(seen, rows, included, staged) for rows in arms]
    return [tuple(Arm.of(rows[rows[:, 0] > 0]) for rows in pair) for pair in zip(*by_arm, strict=True)]


def asos(data: Path) -> None:
    """Real experiments: the interval at every look, with wins from day 7, beside one test at the last."""
    table = pd.read_csv(data / "asos/experiments.csv").dropna().query("variance_c + variance_t > 0")
    rows = []
    for _, looks in table.sort_values("time_since_start").groupby(
        ["experiment_id", "variant_id", "metric_id"]
    ):
        users = (looks["count_c"] + looks["count_t"]).to_numpy()
        error = np.sqrt(looks["variance_c"] / looks["count_c"] + looks["variance_t"] / looks["count_t"])
        z = ((looks["mean_t"] - looks["mean_c"]) / error).to_numpy()
        crossed = np.abs(z) > [Estimate(0, 1).interval(n, users[-1] / 2, 0.05)[1] for n in users]
        crossed &= (z < 0) | (looks["time_since_start"].to_numpy() >= 7)
        at = crossed.argmax()
        ours, fixed = np.sign(z[at]) * crossed[at], np.sign(z[-1]) * (abs(z[-1]) > 1.96)
        rows.append((fixed, ours, (np.abs(z) > 1.96).any(), users[at] / users[-1] if ours else np.nan))
    found = pd.DataFrame(rows, columns=["fixed horizon", "always valid", "peeking", "share of users"])
    print(pd.crosstab(found["fixed horizon"], found["always valid"]))
    print(f"{len(found)} comparisons. A z-test at every look finds {found['peeking'].sum()}.")
    print(f"The always-valid verdicts used a median {found['share of users'].median():.0%} of the users.")


if __name__ == "__main__":
    command.run(__doc__, no_effect, clickbait, traffic, asos)
