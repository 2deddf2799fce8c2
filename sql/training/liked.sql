-- One row per affinity of a user who searched in the window. Those with no user are the fallback.
select user_id, doc_id, score from affinities where user_id is null or user_id in (select user_id from kept)
