"""The ledger, the files, the SQL runner and the guard around each hop."""
