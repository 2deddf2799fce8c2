-- One row: the documents whose click rate differs by a wide margin and beyond chance, and the clearest as examples.
-- The bar rises with the number of comparisons, so that all of them together rarely give one false finding.
with marked as (
    select *,
        z > sqrt(2 * ln(count(*) over () / $false_alarms))
            and greatest(rate, other_rate) >= $ratio * least(rate, other_rate) as differs
    from contrasts
),
documents as (
    select
        doc_id,
        bool_or(differs) as differs,
        max(clicks) as clicks,
        least(sum(clicks) filter (where differs), max(clicks)) as affected,
        arg_max({
            subject: coalesce(query, 'all queries'),
            note: format(
                if($by = 'time', '{0} went from a click rate of {2:.1f}% to {1:.1f}%',
                    '{0} has a click rate of {1:.1f}% in segment {3}, and {2:.1f}% outside it'),
                doc_id, 100 * rate, 100 * other_rate, coalesce(nullif(part, ''), '(none)')
            )
        }, (query is not null, z, query, part)) filter (where differs) as example,
        max(z) as z
    from marked
    group by doc_id
)
select
    count(*) as tested,
    count(*) filter (where differs) as differing,
    coalesce(sum(affected) filter (where differs) / sum(clicks), 0) as click_share,
    coalesce(min_by(example, (-z, doc_id), $examples) filter (where differs), []) as examples
from documents
