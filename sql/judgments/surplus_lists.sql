-- One row per list that is not fitted. A query whose lists hardly repeat would fill the memory, so it keeps only
-- its commonest, and a fixed sample of the rest. Clicks play no part in the choice.
select list
from lists
semi join (select query from lists where not $textbook group by query having count(*) > $most) as crowded using (query)
qualify row_number() over (
    partition by query order by searches desc, md5(results), segment, engine_results, reach, era, randomized
) > $most
