-- One row per fate of an action, for clicks and feedback and for the rest.
select fate, type = 'click' or type in (select name from types where kind = 'feedback') as response, count(*) as actions
from acted
group by all
