-- One row per judgment, for the ledger's table. Postgres cannot store a NUL character.
select $snapshot as snapshot, * replace (replace(doc_id, chr(0), '') as doc_id, replace(segment, chr(0), '') as segment)
from judgments
