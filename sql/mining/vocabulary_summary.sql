-- One row: what the vocabulary suite checks. An acronym is part of its queries, so their users stand for it.
with misspelt as (
    select term as query from vocabulary where kind = 'misspellings'
)
select
    (select count(*) from terms) as queries,
    count(*) filter (where kind = 'related') as related,
    count(*) filter (where kind = 'misspellings') as misspellings,
    count(*) filter (where kind = 'acronyms') as acronyms,
    count(*) filter (
        where least(users, target_users) < $min_users
            or (kind <> 'acronyms' and (term not in (select query from terms) or target not in (select query from terms)))
    ) as unpublishable,
    count(*) filter (where not coalesce(term <> '' and target not in ('', term) and confidence between 0 and 1, false))
        as incomplete,
    count(*) - count(distinct (kind, term, target)) as repeated,
    count(*) filter (where kind = 'misspellings' and target in (from misspelt)) as chained,
    (select coalesce(sum(searches), 0) from terms semi join misspelt using (query)) / (select count(*) from searches)
        as misspelt_share
from vocabulary
