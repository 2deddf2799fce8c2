-- One row per search whose page the champion changes: `control` if held back, `treatment` if served.
-- A running experiment gave half of its exposed searches another page, so the other half counts twice.
-- Those held back never explore, so explored searches are left out.
select
    *,
    case when holdback is null then 'treatment' else 'control' end as arm,
    case when exposure is null then 1 else 2 end as weight
from outcomes
where day >= $since and user_id is not null and explore is null
    and (holdback is not null or (reordered and coalesce(exposure, '') not like '%:treatment'))
