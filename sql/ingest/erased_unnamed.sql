-- One row per unnamed signal that was just erased, to keep it out when its file is read again.
select distinct digest from erased where digest not in (select digest from forgotten)
