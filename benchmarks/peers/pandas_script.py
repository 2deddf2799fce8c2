"""SDBN judgments as most teams make them: `python pandas_script.py LOG OUT`. It checks nothing."""

import sys

import pandas as pd

signals = pd.read_csv(sys.argv[1], dtype=str).drop_duplicates()
signals["timestamp"] = pd.to_datetime(signals["timestamp"], format="ISO8601")


def of_type(name: str, column: str) -> pd.DataFrame:
    return signals.loc[signals["type"] == name, ["query_id", "target"]].rename(columns={"target": column})


shown = of_type("query", "query").merge(of_type("results", "doc_id"))
shown["query"] = shown["query"].str.lower().str.strip()
shown = shown.assign(doc_id=shown["doc_id"].str.split(",")).explode("doc_id")
shown["rank"] = shown.groupby(level=0).cumcount()
shown = shown.merge(of_type("click", "doc_id").drop_duplicates().assign(clicked=1), how="left")
last_click = shown["rank"].where(shown["clicked"] == 1).groupby(shown["query_id"]).transform("max")
examined = shown[shown["rank"] <= last_click]
judgments = examined.groupby(["query", "doc_id"])["clicked"].agg(clicks="count", examines="size")
judgments["grade"] = (judgments["clicks"] + 15) / (judgments["examines"] + 35)
judgments.to_csv(sys.argv[2])
