-- One row per list, by its number.
select * from lists order by list
