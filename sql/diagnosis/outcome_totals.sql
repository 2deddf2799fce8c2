-- One row: how many searches had each outcome, and the queries most often made, unlisted and unanswered.
with queries as (
    select
        query,
        count(*) as searches,
        count(*) filter (where bot) as bots,
        count(*) filter (where unlisted) as unlisted,
        count(*) filter (where not clicked) as unclicked,
        count(*) filter (where not responded and not bot) as unanswered
    from outcomes
    group by query
)
select
    coalesce(sum(columns('^(searches|bots|unlisted|unclicked|unanswered)$')), 0),
    coalesce(min_by(
        {subject: query, note: format('{:,} of {:,} searches have a click', searches - unclicked, searches)},
        (-searches, query), 2 * $examples
    ), []) as frequent,
    coalesce(min_by(
        {subject: query, note: format('{:,} of {:,} searches have no list', unlisted, searches)},
        (-unlisted, query), $examples
    ) filter (where unlisted > 0), []) as unlisted_examples,
    coalesce(min_by(
        {subject: query, note: format('{:,} of {:,} searches have no click', unanswered, searches - bots)},
        (-unanswered, query), $examples
    ) filter (where unanswered > 0), []) as unanswered_examples
from queries
