"""A search application behind the real client, with the loop turned through the command line."""

import logs
from clickloop_client import Client

WORSE = {"a": 0.9, "b": 0.05, "c": 0.05, "d": 0.05}
SETTINGS = 'training.features = "features.csv"\n[experiment]\nmin_days = 3\nmax_days = 6\nfirst_share = 1\n'


class Site:
    def __init__(self, cli, home):
        self.cli, self.release, self.today = cli, home / "release.json", 0

    def serve(self, days, **behaviour):
        rows = [
            row
            for on in range(self.today, self.today + days)
            for row in logs.traffic(on, self.release, **behaviour)
        ]
        self.cli("ingest", logs.write(rows))
        self.today += days

    def run(self, code=0):
        self.outcome = self.cli("run", "--today", logs.day(self.today), "--json", code=code)
        return self.outcome.json

    def turn(self, days, code=0, **behaviour):
        self.serve(days, **behaviour)
        return self.run(code)

    def champion(self):
        return "".join(Client(self.release).rank("query 1", logs.DOCS).results)


def verdicts(status):
    return [experiment["verdict"] for experiment in status["experiments"]]
