-- One row: the order of day and month, where the file's own dates allow only one.
with dates as (
    select
        max(regexp_extract(fault, '^(\d+)', 1)::integer) > 12 as day_first,
        max(regexp_extract(fault, '^\d+.(\d+)', 1)::integer) > 12 as month_first
    from stored
    where problem = 'ambiguous_date'
)
select case when day_first <> month_first then if(day_first, 'day_first', 'month_first') end as date_order
from dates
