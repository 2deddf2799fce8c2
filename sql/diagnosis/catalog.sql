-- One row per row of the catalog, with its price and time read.
select doc_id, as_number(price) as price, coalesce(iso_time(changed_at), other_time(changed_at)) as changed_at
from catalog_text
