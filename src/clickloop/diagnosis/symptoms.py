"""The twelve symptoms, capture faults first, each with its title and its fix."""

from clickloop.diagnosis import capture, labels
from clickloop.diagnosis.facts import Facts
from clickloop.diagnosis.findings import Symptom

# A symptom's id is the name of its check.
_CHECKS = {
    capture.missing_results_list: (
        "Actions cannot be joined to a shown list",
        "Log a `results` signal with each query, holding the ids shown in order, and send that search's "
        "query_id with each action. `clickloop signals --set-aside all` lists what did not join.",
    ),
    capture.query_id_as_text: (
        "A query id does not name one search",
        "Make a fresh random id for each search, such as a UUID. Never derive it from the text or visit.",
    ),
    capture.no_negative_signals: (
        "Nothing in the log counts against a result",
        "Log `skip`, `remove_from_cart`, `return`, `thumbs_down` or `regenerate`, so that a result that "
        "disappoints can sink. If you log them under other names, map those in signals.types.",
    ),
    capture.session_attribution_gap: (
        "Query ids, user ids or timestamps are missing",
        "Send query_id, user_id and an ISO timestamp with every signal. Give guests a stable random id: "
        "without one they cannot be held to one vote, or enter an experiment.",
    ),
    labels.zero_click_session_loss: (
        "Searches without a click are thrown away",
        'Set judgments.model to "auto", "pbm" or "dbn", which learn from searches without a click.',
    ),
    labels.position_bias_unaccounted: (
        "Judgments mistake rank for relevance",
        'Set judgments.model to "auto", or any model but "ctr", so that a click is weighed against the '
        "chance that its result was seen.",
    ),
    labels.sparse_judgment_overconfidence: (
        "Thin evidence earns extreme grades",
        'Use a stronger judgments.prior: "fitted", or a pair such as [15, 20]. A longer '
        "judgments.window_days also adds evidence.",
    ),
    labels.stale_feature_aggregation: (
        "Documents or their click rates changed within the window",
        "Shorten judgments.window_days or set judgments.half_life_days. Name a catalog with `changed_at` in "
        "judgments.catalog, and restart your own click features when a document changes.",
    ),
    labels.deep_funnel_label_drift: (
        "Labels lean on conversions, or follow price",
        'Set judgments.clicks to "uncontradicted" and log `dwell`, so that labels rest on events close to '
        "the search. Where clicks themselves follow price, watch revenue in the experiment.",
    ),
    labels.personalization_query_collapse: (
        "Different audiences share one judgment",
        "Log a `segment` signal with the user state that results depend on. Keep judgments.segments on.",
    ),
    labels.presentation_bias_echo_chamber: (
        "The ranker learns only from what it already shows",
        "Serve results through the client's or the sidecar's `rank`, with more candidates than a page holds. "
        "The loop then explores on a small share of searches, guided by `training.features`.",
    ),
    labels.judgments_never_ab_tested: (
        "The labels have not won an experiment",
        "Serve results through the client and let `clickloop run`, or the gate DAG, test the labels as pins. "
        "`clickloop status` says what the loop is waiting for.",
    ),
}
CAPTURE = tuple(check.__name__ for check in _CHECKS if check.__module__ == capture.__name__)


def check(facts: Facts) -> tuple[Symptom, ...]:
    return tuple(
        Symptom(id=find.__name__, title=title, fix=fix, **vars(find(facts)))
        for find, (title, fix) in _CHECKS.items()
    )
