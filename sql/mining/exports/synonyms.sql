-- One row per rule of a synonym file.
select kind, term, target, confidence from allowed where kind <> 'related' order by kind, term, target
