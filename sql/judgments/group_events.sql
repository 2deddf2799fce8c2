-- One row per event of some lots.
select * from events where lot between $first and $last
