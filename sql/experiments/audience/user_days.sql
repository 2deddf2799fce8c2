-- One row: the audience's total of distinct users by day.
select count(distinct hash(day, digest(user_id))) as user_days from exposed
