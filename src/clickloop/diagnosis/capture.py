"""Symptoms in how signals are captured. No later step can make up for these."""

from collections import Counter

from clickloop.chance import Share
from clickloop.diagnosis.facts import Facts
from clickloop.diagnosis.findings import Finding, Status, absent, present, unknown

MISSING = 0.05
# Healthy logs have some clicks outside the list: on adverts, or on a page that was not logged.
NOT_SHOWN = 0.2
FAULTY_IDS = 0.01
NEGATIVE_TYPES = ("skip", "remove_from_cart", "return", "thumbs_down", "regenerate")
_UNJOINED = {
    "no_list": "belong to a search with no list",
    "orphan": "have a query id that no logged query has",
    "missing_query_id": "have no query id",
    "missing_target": "name no document",
}


def missing_results_list(facts: Facts) -> Finding:
    log, faults = facts.log, []
    for fates, things in ((log.responses, "clicks and feedback signals"), (log.actions, "actions")):
        if faults := _unjoined(fates, things):
            break
    if log.unlisted.at_least > MISSING:
        faults.append(f"{log.unlisted.of('searches')} have no results list.")
    if faults:
        return present(" ".join(faults), log.unlisted_examples)
    if log.responses.total():
        return absent(
            f"{log.completeness.of('clicks and feedback signals')} join a logged list; "
            f"{log.responses['not_shown']:,} of those name a document outside it."
        )
    if log.searches > log.unlisted.count:
        listed = Share(log.searches - log.unlisted.count, log.searches)
        return absent(f"{listed.of('searches')} have a results list. No click or feedback is logged.")
    return unknown("No search or action could be read. It takes queries, lists and clicks that share ids.")


def _unjoined(fates: Counter[str], things: str) -> list[str]:
    unjoined = Share(sum(fates[fate] for fate in _UNJOINED), fates.total())
    outside = Share(fates["not_shown"], fates.total() - unjoined.count)
    faults = []
    if unjoined.at_least > MISSING:
        causes = ", ".join(f"{fates[fate]:,} {cause}" for fate, cause in _UNJOINED.items() if fates[fate])
        faults.append(f"{unjoined.of(things)} join no logged list: {causes}.")
    if outside.at_least > NOT_SHOWN:
        faults.append(f"Where a list is logged, {outside.of(things)} name a document that is not in it.")
    return faults


def query_id_as_text(facts: Facts) -> Finding:
    log = facts.log
    queries = sum(one.signals - one.no_query_id for one in log.types if one.kind == "query")
    if not queries:
        return unknown("No `query` signal has an id, so ids cannot be compared with texts and users.")
    faulty = Share(log.faulty_id_queries, queries)
    if faulty.at_least > FAULTY_IDS:
        return present(
            f"{faulty.of('queries')} have an id that spans several users or searches, or comes from the "
            f"text ({log.faulty_ids:,} ids). A click under such an id could belong to any of its searches.",
            log.faulty_id_examples,
        )
    return absent(
        f"{faulty.of('queries')} have an id that another search shares or that comes from the text."
    )


def session_attribution_gap(facts: Facts) -> Finding:
    gaps: dict[str, Share] = {}
    for things, kinds in (("queries", ("query",)), ("actions", ("action", "feedback"))):
        types = [one for one in facts.log.types if one.kind in kinds]
        for lacking, count in {
            "query id": sum(one.no_query_id for one in types),
            "user id": sum(one.no_user_id for one in types),
            "readable timestamp": sum(one.no_timestamp for one in types),
        }.items():
            if total := sum(one.signals for one in types):
                gaps[f"{Share(count, total).of(things)} have no {lacking}."] = Share(count, total)
    if not gaps:
        return unknown(
            "No signal is a query or an action. If yours have other names, map them in signals.types."
        )
    if wide := [sentence for sentence, gap in gaps.items() if gap.at_least > MISSING]:
        return present(" ".join(wide))
    if any(gap.count for gap in gaps.values()):
        return absent(f"The widest gap is small: {max(gaps, key=lambda sentence: gaps[sentence].rate or 0)}")
    return absent("Every query and action has a query id, a user id and a timestamp.")


def no_negative_signals(facts: Facts) -> Finding:
    log = facts.log
    if negative := [f"{log.count(name):,} {name}" for name in NEGATIVE_TYPES if log.count(name)]:
        return absent(f"The log has signals that subtract: {', '.join(negative)}.")
    logged = [f"{one.signals:,} {one.type}" for one in log.types if one.kind in ("action", "feedback")]
    evidence = f"No logged type subtracts. The actions are: {', '.join(logged) or 'none'}."
    if log.count("dwell"):
        evidence += " A short dwell can cancel a click, but cannot count against a result."
    if unmapped := facts.set_aside.get("unknown_type"):
        evidence += f" {unmapped:,} signals have types that are not mapped, and one of those may be negative."
    return Finding(Status.PRESENT if log.types else Status.UNKNOWN, evidence, log.unknown_types)
