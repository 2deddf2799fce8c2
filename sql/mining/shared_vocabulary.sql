-- One row per entry that is not vetoed, for the ledger's table.
select $version as version, * from allowed
