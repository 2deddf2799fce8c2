-- One row per (user, top document). `seen` marks one that the user has already liked.
select user_id, doc_id, score, seen from affinities where user_id is not null order by user_id, score desc, doc_id
