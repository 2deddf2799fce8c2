-- One row per list that is not fitted. A query whose lists hardly repeat would fill the memory, so it keeps only
-- its commonest orders, and a fixed sample of the rest. How far users scrolled must play no part in the choice.
with ordered as (
    select *, sum(searches) over (partition by query, results) as shown
    from lists
    semi join (select query from lists where not $textbook group by query having count(*) > $most) as crowded using (query)
)
select list
from ordered
qualify rank() over (partition by query order by shown desc, md5(results)) > $most
