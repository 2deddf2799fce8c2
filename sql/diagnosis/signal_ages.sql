-- One row: the age in days of the clicks, carts and purchases that boosts would be built from.
select count(*) as signals, quantile_disc(age, 0.5) as median_days, quantile_disc(age, 0.9) as p90_days
from (select $newest - day as age from actions where type in ('click', 'add_to_cart', 'purchase') and day <= $newest)
