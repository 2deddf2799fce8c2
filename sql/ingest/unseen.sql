-- One row per signal in `stored` beyond those that `earlier` readings of its source already hold.
select * from stored
except all
select * from earlier
