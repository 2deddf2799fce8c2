"""No order of runs, backfills, crashes and commands breaks the gate's rules."""

import json
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import logs
from clickloop.errors import Refused, Waiting
from clickloop.steps import control, gate, holdback, judgments, push, release, run, signals, training, upkeep
from clickloop.steps.ingest import ingest
from clickloop.store import experiments, files, hops, releases
from clickloop.store.hops import Hop
from clickloop.store.ledger import Ledger
from clickloop.store.loop import Loop

# One day can decide an experiment, and three can change the labels.
SETTINGS = """
training.features = "../features.csv"
judgments = { model = "sdbn", window_days = 3 }
experiment = { min_days = 1, max_days = 2, first_share = 1 }
"""
SEARCHES = 520

STEPS = {
    "refresh": lambda loop, _: signals.refresh(loop),
    "judge": judgments.judge,
    "look": gate.look,
    "watch": holdback.watch,
    "publish": lambda loop, _: release.publish(loop),
    "train": lambda loop, _: training.train(loop),
    "push": push.push,
    "upkeep": lambda loop, _: upkeep.upkeep(loop),
}
COMMANDS = {
    "rollback": lambda loop, _: control.rollback(loop),
    "off": lambda loop, _: control.off(loop),
    "pause": lambda loop, _: control.pause(loop),
}

favourites = st.sampled_from("ccba")


def crashes(writes):
    """None, or how many writes succeed before the process dies."""
    return st.none() | st.sampled_from(range(writes))


class Crash(BaseException):
    """No handler of the loop's own may swallow it."""


@contextmanager
def crashing(after):
    """Die at a ledger statement that writes or commits, or as a file is being made durable."""
    left = after

    def mortal(function, writes):
        def call(*arguments):
            nonlocal left
            if left is not None and writes(*arguments) and (left := left - 1) == -1:
                raise Crash
            return function(*arguments)

        return call

    def writes(_, statement, rows=None):
        return statement.is_dml or getattr(statement, "text", "") == "commit"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ledger, "run", mortal(Ledger.run, writes))
        patch.setattr(files, "_sync", mortal(files._sync, lambda _: True))
        yield


def deliver(home, on, favourite):
    appeal = dict.fromkeys(logs.DOCS, 0.05) | {favourite: 0.9}
    rows = logs.traffic(on, home / "release.json", appeal, SEARCHES)
    with Loop.open(home) as loop:
        ingest(loop, [logs.write(rows)])


def pins(loop, ranking):
    stored = (
        json.loads((hops.get(loop, ranking["override"]).path / "pins.json").read_text()) if ranking else {}
    )
    return {query: [pin["doc_id"] for pin in pinned] for query, pinned in stored.items()}


class Operations(RuleBasedStateMachine):
    def __init__(self, starts, reached):
        super().__init__()
        self.starts, self.reached = starts, reached

    @initialize(today=st.sampled_from([3, 4]), favourite=favourites)
    def start(self, today, favourite):
        self.home, self.today = Path(tempfile.mkdtemp(dir=self.starts[today].parent)), today
        shutil.copytree(self.starts[today], self.home, dirs_exist_ok=True)
        with Loop.open(self.home) as loop:
            self.decided = {one.id: one for one in experiments.history(loop) if one.verdict}
            self.models = {model.id for model in training.models(loop)}
        # Unread traffic gives the very first operation something to decide.
        deliver(self.home, self.today, favourite)
        self.today += 1

    def attempt(self, step, crash):
        """Each step opens the loop afresh, as a task does. Returns whether it lived."""
        try:
            with Loop.open(self.home) as loop, crashing(crash), suppress(Waiting, Refused):
                step(loop, logs.day(self.today))
        except Crash:
            self.reached["crash"] += 1
            return False
        return True

    @rule(crash=crashes(60))
    def run(self, crash):
        failures = []
        if self.attempt(lambda loop, today: failures.extend(run.run(loop, today)), crash):
            assert failures == []
            self.the_release_agrees_with_the_ledger()

    @rule(favourite=favourites, crash=crashes(60))
    def a_day_passes_and_the_loop_runs(self, favourite, crash):
        deliver(self.home, self.today, favourite)
        self.today += 1
        self.run(crash)

    @rule(age=st.integers(1, 3), favourite=favourites)
    def backfill(self, age, favourite):
        deliver(self.home, self.today - age, favourite)

    @rule(names=st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=4), crash=crashes(15))
    def trigger(self, names, crash):
        for name in names:
            self.attempt(STEPS[name], crash)
            self.the_rules_hold()

    @rule(name=st.sampled_from(list(COMMANDS)), crash=crashes(20))
    def command(self, name, crash):
        self.attempt(COMMANDS[name], crash)

    @rule(crash=crashes(20))
    def ask_for_an_aa_run_at_once(self, crash):
        """It needs no new labels, so only the rule of one experiment can hold it back."""
        self.attempt(lambda loop, _: control.queue_aa(loop), None)
        self.attempt(push.push, crash)

    @rule(choice=st.integers(0, 20), crash=crashes(20))
    def roll_back_to(self, choice, crash):
        def step(loop, _):
            issued = releases.history(loop)
            control.rollback(loop, issued[choice % len(issued)].id)

        self.attempt(step, crash)

    @rule(retest=st.booleans(), crash=crashes(20))
    def resume(self, retest, crash):
        self.attempt(lambda loop, _: control.resume(loop, retest=retest), crash)

    @invariant()
    def the_rules_hold(self):
        with Loop.open(self.home) as loop:
            history = {one.id: one for one in experiments.history(loop)}
            assert sum(not one.verdict for one in history.values()) <= 1, "two experiments are running"

            assert {name: history[name] for name in self.decided} == self.decided, "a verdict has changed"
            for one in history.values():
                if one.verdict and one.id not in self.decided:
                    self.decided[one.id] = one
                    self.reached[one.verdict] += 1

            for model in hops.history(loop, Hop.MODEL):
                tested = history[model.key]
                assert tested.verdict == "win", "a model has no win behind it"
                assert model.summary["snapshot"] == tested.snapshot, (
                    "a model has other labels than the winner's"
                )
                assert hops.get(loop, tested.snapshot).path.is_dir()
                self.reached["model"] += model.id not in self.models
                self.models.add(model.id)

    def the_release_agrees_with_the_ledger(self):
        with Loop.open(self.home) as loop:
            served, newest = json.loads(loop.release_path.read_text()), releases.history(loop)[-1]
            running = [
                (one.id, pins(loop, one.treatment)) for one in experiments.history(loop) if not one.verdict
            ]
            champion = {} if loop.ledger.get("off") else pins(loop, newest.champion)
        testing = [(test["id"], test["pins"]) for test in [served["experiment"]] if test]
        assert (served["id"], served["champion"]["pins"], testing) == (newest.id, champion, running), (
            "the release disagrees with the ledger"
        )

    def teardown(self):
        """Whatever came before, one clean run puts it right."""
        if hasattr(self, "home"):
            self.run(None)
            self.the_rules_hold()


@pytest.fixture
def starts(home, configure, tmp_path):
    """Homes by date: one whose first experiment is running, and one where it has won and has no model."""
    configure(SETTINGS)
    logs.features(tmp_path / "features.csv")
    for on in range(3):
        deliver(home, on, "c")
    with Loop.open(home) as loop:
        assert run.run(loop, logs.day(3)) == []
    running = shutil.copytree(home, tmp_path / "running")
    deliver(home, 3, "c")
    with Loop.open(home) as loop:
        assert gate.look(loop, logs.day(4)).verdict == "win"
    return {3: running, 4: home}


def test_no_sequence_of_operations_breaks_the_gates_rules(starts):
    reached = Counter()
    # Shrinking would replay whole loops for minutes. A failure still prints its sequence.
    budget = settings(max_examples=6, stateful_step_count=14, phases=[Phase.generate])
    run_state_machine_as_test(seed(0)(lambda: Operations(starts, reached)), settings=budget)
    assert min(reached[event] for event in ("win", "model", "inconclusive", "crash")) > 0, reached
