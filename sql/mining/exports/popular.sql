-- One row per document to suggest to a user who has no affinities.
select doc_id, score from affinities where user_id is null order by score desc, doc_id
