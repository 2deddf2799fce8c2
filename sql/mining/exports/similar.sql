-- One row per (document, document that the same users like).
select doc_id, "similar", score from "similar" order by doc_id, score desc, "similar"
