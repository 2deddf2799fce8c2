-- One row per query that may be published, numbered in a fixed order. `letters` is a set of bits.
select
    cast(row_number() over (order by query) - 1 as int) as term,
    query,
    users,
    searches,
    array_to_string(regexp_extract_all(query, '\p{Nd}+'), ' ') as numbers,
    list_bit_or([cast(1 as ubigint) << cast(unicode(letter) % 63 as ubigint) for letter in string_split(query, '')]) as letters
from typed
where users >= $min_users
