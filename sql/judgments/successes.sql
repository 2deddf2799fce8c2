-- One row per document that was a success in its search. `stage` is 1 for a click, 2 for a cart and 3 for a purchase.
select day, query_id, doc_id, rank, max(case type when 'purchase' then 3 when 'add_to_cart' then 2 else 1 end) as stage
from actions
semi join reactions on hash(day, digest(query_id)) = search and actions.rank = reactions.rank and counts
group by all
