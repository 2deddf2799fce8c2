"""Symptoms in how signals become labels, and in how those labels are put to use."""

from clickloop.chance import Share, percent, weakest_correlation
from clickloop.diagnosis import window
from clickloop.diagnosis.facts import Facts
from clickloop.diagnosis.findings import Finding, absent, present, unknown

MANY_UNCLICKED = 0.3
# Click rates fall with rank when the top ranks' is this many times the bottom ranks'.
FALL = 1.2
EXTREME_GRADES = 0.02
CHANGED = 0.01
CONVERSION_ONLY = 0.25
PRICE_CORRELATION = 0.5
OWN_LISTS = 0.1
# An empty region counts against exploration once its share of the searches is this many.
SEARCHES_PER_GAP = 10
_NO_WINDOW = "No search in the window has a results list of its own, and this takes some that do."


def zero_click_session_loss(facts: Facts) -> Finding:
    unanswered, model = facts.log.unanswered, facts.settings.model
    if not unanswered.total:
        return unknown("No search by a person could be put together, so none can be called unclicked.")
    found = f"{unanswered.of('searches by people')} have no click or feedback"
    if model != "sdbn":
        return absent(f"{found}, and the click model ({model}) learns from them too.")
    if unanswered.at_least > MANY_UNCLICKED:
        return present(f"{found}, and the click model ({model}) drops them.", facts.log.unanswered_examples)
    return absent(f"{found}: few enough for the click model ({model}) to drop.")


def position_bias_unaccounted(facts: Facts) -> Finding:
    ranks, model = facts.log.ranks, facts.settings.model
    if len(ranks) < 2 or not any(rank.count for rank in ranks):
        return unknown("No click joins a list of two or more results, so there is no click rate by rank.")
    third = max(1, min(len(ranks), 10) // 3)
    top, rest = (
        Share(sum(rank.count for rank in part), sum(rank.total for rank in part))
        for part in (ranks[:third], ranks[third:])
    )
    found = (
        f"The click rate is {percent(top.rate or 0)} at {'rank 1' if third == 1 else f'ranks 1 to {third}'} "
        f"and {percent(rest.rate or 0)} below"
    )
    if model != "ctr":
        return absent(f"{found}, and the click model ({model}) allows for rank.")
    if top.at_least > rest.at_most and (top.rate or 0) > FALL * (rest.rate or 0):
        return present(f"{found}, and the click model (ctr) ignores rank: it grades the old order.")
    if top.at_most > 2 * rest.at_least:
        return unknown(f"{found}, from {top.count + rest.count:,} clicks. It takes more to tell if it falls.")
    return absent(f"{found}: no clear fall, so ignoring rank does little harm.")


def sparse_judgment_overconfidence(facts: Facts) -> Finding:
    grades, prior = facts.grades, facts.settings.prior
    if isinstance(grades, str):
        return unknown(grades)
    fixed = isinstance(prior, tuple)
    named = f"the prior [{prior[0]:g}, {prior[1]:g}]" if isinstance(prior, tuple) else "the fitted prior"
    found = (
        f"{grades.thin.of('judgments')} rest on {window.THIN_EXAMINES} examines or fewer. Under {named}, "
        f"{grades.extreme.count:,} of those have a grade of {window.HIGHEST_GRADE} or more"
        + (f", or over {window.FURTHEST_FROM_PRIOR} from the prior's mean." if fixed else ".")
    )
    # A fixed prior is too weak or not, whatever the sample. A fitted one varies with it.
    if ((grades.extreme.rate or 0) if fixed else grades.extreme.at_least) > EXTREME_GRADES:
        return present(found, grades.extreme_examples)
    return absent(found)


def stale_feature_aggregation(facts: Facts) -> Finding:
    drift, changed, faults = facts.window.drift, facts.window.changed, []
    if not facts.window.searches:
        return unknown(_NO_WINDOW)
    moved = (
        f"Between the window's halves, the click rate at the same query and rank moved "
        f"{window.RATE_RATIO}-fold or more for {drift.differing.of('well-clicked documents')}"
    )
    if drift.click_share > CHANGED:
        faults.append(f"{moved}, affecting {percent(drift.click_share)} of the clicks tested.")
    if (changed.differing.rate or 0) > CHANGED:
        faults.append(
            f"The catalog says that {changed.differing.of('shown documents')} changed within the window. "
            "Judgments drop the earlier evidence, but features summed over the window still hold it."
        )
    if faults:
        return present(" ".join(faults), drift.examples + changed.examples)
    if drift.differing.total:
        return absent(f"{moved}.")
    return unknown(
        "No document has enough clicks in the window to show a change of rate. It takes more traffic"
        + ("." if facts.settings.catalog else ", or a catalog with `changed_at` in judgments.catalog.")
    )


def deep_funnel_label_drift(facts: Facts) -> Finding:
    grades, only, policy = facts.grades, facts.window.conversion_only, facts.settings.clicks
    if isinstance(grades, str):
        return unknown(grades)
    leans = policy == "confirmed" and only.at_least > CONVERSION_ONLY
    found = (
        f"Only confirmed clicks count, and {only.of('of them')} rest on a cart or purchase alone."
        if policy == "confirmed"
        else f"Labels come from clicks ({policy}), and a conversion never counts as more than one."
    )
    follows = False
    if (correlation := grades.price_correlation) is None:
        found += " Too few judged documents have a price to compare grades with."
    else:
        freedom = grades.priced_pairs - grades.priced_queries
        follows = weakest_correlation(correlation, freedom) > PRICE_CORRELATION
        found += (
            f" Within a query, grades {'follow' if follows else 'do not clearly follow'} price: "
            f"a rank correlation of {correlation:+.2f} over {grades.priced_pairs:,} judgments."
        )
    return present(found) if leans or follows else absent(found)


def personalization_query_collapse(facts: Facts) -> Finding:
    seen = facts.window
    if not seen.searches:
        return unknown(_NO_WINDOW)
    lists, clicks, repeats = seen.segment_lists, seen.segment_clicks, seen.repeats
    differ = (
        f"Segments see different results for {lists.differing.of('queries tested')}, and click "
        f"{clicks.differing.of('documents tested')} at different rates."
    )
    if not facts.settings.segments and (lists.differing.count or clicks.differing.count):
        return present(
            f"{differ} judgments.segments is off, so one grade serves them all.",
            clicks.examples[:3] + lists.examples,
        )
    own = (
        f"Of {repeats.repeats:,} searches that repeat a user's query, {repeats.own:,} got that user's "
        f"last list where the previous user got another, and {repeats.others:,} the reverse."
    )
    beyond_chance = Share(repeats.own, repeats.own + repeats.others).at_least > 0.6
    if beyond_chance and repeats.own - repeats.others > OWN_LISTS * repeats.repeats:
        return present(f"Results depend on the user in a way that the key does not hold. {own}")
    if seen.segments > 1 and facts.settings.segments:
        return absent(f"Judgments are kept apart for {seen.segments:,} segments. {differ}")
    if seen.segments > 1:
        tested = lists.differing.total or clicks.differing.total
        return (
            absent(differ) if tested else unknown("No query has enough searches in two segments to compare.")
        )
    if repeats.repeats >= 30:
        return absent(f"No segments are logged, and lists do not follow the user. {own}")
    if (varied := Share(repeats.varied, repeats.followers)).at_most < 0.2:
        return absent(f"No segments are logged, and only {varied.of('repeated queries')} got another list.")
    return unknown(
        "No segments are logged, and too few users repeat a query to show whether lists follow the user. "
        "It takes a `segment` signal with each search."
    )


def presentation_bias_echo_chamber(facts: Facts) -> Finding:
    log, coverage, explored = facts.log, facts.coverage, facts.log.count("explore")
    if not log.count("query", "search"):
        return unknown("No query is logged, so nothing shows what users were offered.")
    found = (
        f"{explored:,} `explore` signals show that some searches explore."
        if explored
        else "Nothing explores: no search has an `explore` signal, so only what the engine already favours "
        "can earn a label."
    )
    if isinstance(coverage, str):
        return absent(f"{found} {coverage}") if explored else present(f"{found} {coverage}")
    empty = Share(coverage.covered.total - coverage.covered.count, coverage.covered.total)
    worst = f", most of all over {' and '.join(coverage.worst.features)}" if coverage.worst else ""
    found += f" {empty.of('regions of feature space')} hold candidates and no shown example"
    found += f"{worst}." if empty.count else "."
    if explored and empty.count and log.faulty_id_queries > log.searches:
        return unknown(f"{found} But most searches are lost to shared ids. It takes sound ids to tell.")
    if explored and empty.count and log.searches * coverage.largest_gap < SEARCHES_PER_GAP:
        return unknown(f"{found} It takes more searches to tell whether exploration will reach them.")
    return present(found) if empty.count or not explored else absent(found)


def judgments_never_ab_tested(facts: Facts) -> Finding:
    wins = [one for one in facts.experiments if one.verdict == "win" and one.snapshot]
    in_use = [one for one in wins if one.treatment.get(one.challenger) in facts.champion.values()]
    # Pins that expire, or that a model makes needless, leave a part of the override that won.
    if in_use := in_use or [one for one in wins if one.challenger in facts.champion]:
        won = in_use[-1]
        lift = "" if won.lift is None else f", with a lift of {won.lift:+.1%} over {won.users:,} users"
        return absent(f"What users get rests on the labels of {won.snapshot}, and won {won.id}{lift}.")
    if not facts.experiments:
        return present("No experiment has run, so nothing shows that these judgments help users.")
    verdicts = ", ".join(f"{one.id}: {one.verdict or 'running'}" for one in facts.experiments[-5:])
    cause = "The labels that won are no longer in use" if wins else "No labels have won an experiment"
    return present(f"{cause} ({verdicts}).")
