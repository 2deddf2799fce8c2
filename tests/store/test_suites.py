"""Parts of Great Expectations' import are put off. A team's own suite may still need them."""

import json
import subprocess
import sys

SUITE = {
    "name": "own",
    "expectations": [
        {
            "type": "expect_column_kl_divergence_to_be_less_than",
            "kwargs": {
                "column": "model",
                "partition_object": {"values": ["pbm", "dbn"], "weights": [0.5, 0.5]},
                "threshold": 0.1,
            },
            "description": "The models are uneven.",
        }
    ],
}
CHECK = """
import sys, pathlib
from clickloop.store import suites
suites.library()
assert "scipy.stats" not in sys.modules
for models in (["pbm", "dbn"], ["pbm", "pbm"]):
    print(suites.validate(pathlib.Path(sys.argv[1]), [{"model": name} for name in models])[0].problems)
"""


def test_an_expectation_that_needs_scipys_statistics_still_runs(tmp_path):
    (tmp_path / "own.json").write_text(json.dumps(SUITE))
    printed = subprocess.check_output([sys.executable, "-c", CHECK, tmp_path / "own.json"], text=True)
    assert printed.splitlines() == ["[]", "['The models are uneven.']"]
