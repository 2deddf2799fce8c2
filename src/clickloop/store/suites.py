"""Checks summaries against the Great Expectations suites in `include/expectations`."""

import gc
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from clickloop import bundle
from clickloop.errors import BadInput


@dataclass(frozen=True)
class Findings:
    problems: list[str]
    warnings: list[str]


def locate(home: Path, hop: str) -> Path:
    """A team's own copy in the home replaces the bundled suite."""
    own = home / "expectations" / f"{hop}.json"
    return own if own.exists() else bundle.folder("include") / "expectations" / own.name


@cache
def library() -> Any:
    """Great Expectations, whose import is the larger part of a small step."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    # It would load Spark, for a backend that is not used here, and charts and statistics that few suites use.
    stand_ins: dict[str, Any] = {"pyspark": None}
    stand_ins |= {name: _on_demand(name) for name in ("altair", "scipy.stats")}
    hidden = [name for name in stand_ins if name not in sys.modules]
    sys.modules.update({name: stand_ins[name] for name in hidden})
    gc.disable()  # The import makes many objects and frees few.
    try:
        import great_expectations
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
    return great_expectations


def _on_demand(name: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__getattr__"] = lambda key: getattr(
        object if key.startswith("__") else import_module(name), key
    )
    return module


@contextmanager
def loading() -> Iterator[None]:
    """Import the library while the block waits for DuckDB.

    Two threads must not import one package. So pandas comes first, and a block that uses Spark goes alone.
    """
    import_module("pandas")
    with ThreadPoolExecutor(1) as pool:
        if "pyspark" not in sys.modules:
            pool.submit(library)
        yield


@cache
def _frames() -> Any:
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = library().get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    summaries = context.data_sources.add_pandas("hops").add_dataframe_asset("summaries")
    return summaries.add_batch_definition_whole_dataframe("all")


def validate(suite: Path, summaries: Sequence[Mapping[str, Any]]) -> list[Findings]:
    """Findings for each summary. An expectation's description is its message, filled from the summary."""
    gx = library()
    import pandas as pd
    from great_expectations.exceptions.exceptions import GreatExpectationsError

    frame = pd.DataFrame(summaries).fillna(float("nan")).infer_objects()
    batch = _frames().get_batch({"dataframe": frame})
    try:
        whole = gx.ExpectationSuite(**json.loads(suite.read_text()))
        # Finding the rows that fail takes several times as long, so it is done only for what fails.
        quick = batch.validate(whole, result_format="BOOLEAN_ONLY").results
        failing = gx.ExpectationSuite(
            whole.name, [one.expectation_config for one in quick if not one.success]
        )
        results = batch.validate(failing, result_format="COMPLETE").results if failing.expectations else []
    except (ValueError, TypeError, GreatExpectationsError) as error:
        raise BadInput(f"{suite} is not a valid suite: {error}") from error

    # By column: a warning says nothing new beside a problem with the same measure.
    problems: list[dict[str, str]] = [{} for _ in summaries]
    warned: list[dict[str, str]] = [{} for _ in summaries]
    for result in results:
        expectation: Any = result.expectation_config
        if not result.result:
            # The expectation itself failed to run, which must not pass for bad data.
            cause = next(iter(result.exception_info.values()))
            cause = getattr(cause, "exception_message", cause)
            raise BadInput(f"{suite}: {expectation.type} could not run: {cause}")
        for row in result.result.get("unexpected_index_list", range(len(summaries))):
            found = problems if expectation.severity == "critical" else warned
            found[row][expectation.kwargs.get("column", "")] = _message(expectation, summaries[row])
    return [
        Findings(sorted(bad.values()), sorted(text for column, text in notes.items() if column not in bad))
        for bad, notes in zip(problems, warned, strict=True)
    ]


def _message(expectation: Any, summary: Mapping[str, Any]) -> str:
    values = {name: float("nan") if value is None else value for name, value in summary.items()}
    template = expectation.description or f"{expectation.type} failed for {{column}}."
    return str(template.format_map({"column": "the table", **expectation.kwargs, **values}))
