-- One row per vocabulary entry that no editor has vetoed. A veto holds both ways, and one with no target for all.
with barred as (
    select term, target from vetoes union select target, term from vetoes
)
select vocabulary.*
from vocabulary
anti join barred using (term, target)
where term not in (select term from barred where target = '') and target not in (select term from barred where target = '')
