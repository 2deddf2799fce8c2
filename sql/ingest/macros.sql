-- How text in a user's file becomes a name, a number, a time or a list.

create or replace macro stripped(text) as
    if(starts_with(text, ' ') or ends_with(text, ' '), trim(text), text);

create or replace macro as_key(text) as
    if(text in ('query', 'results', 'click'), text, regexp_replace(lower(text), '[^\pL\pN]', '', 'g'));

-- NaN marks text that is no number. A comma is a decimal mark only where it cannot be a thousands mark.
create or replace macro as_number(text) as case when trim(text) <> '' then coalesce(
    try_cast(text as double),
    try_cast(regexp_replace(trim(text), '^(-?\d+),(\d{1,2}|\d{4,})$', '\1.\2') as double),
    if(lower(trim(text)) in ('null', 'none', 'na', '\n'), null, 'nan'::double)
) end;

-- A feature's value: also true or false, and a price as spreadsheets write it, such as $1,299.00.
create or replace macro as_amount(text) as case lower(trim(text)) when 'true' then 1 when 'false' then 0 else as_number(
    regexp_replace(regexp_replace(text, ' ?\p{Sc} ?', ''), '^(-?\d{1,3}),(\d{3})(?:,(\d{3}))?(\.\d+)$', '\1\2\3\4')
) end;

-- An epoch number's size gives its unit: seconds, milliseconds, microseconds or nanoseconds.
create or replace macro epoch_time(number) as make_timestamp(try_cast(case
    when number >= 1e8 and number < 1e10 then number * 1e6
    when number >= 1e11 and number < 1e13 then number * 1e3
    when number >= 1e14 and number < 1e16 then number
    when number >= 1e17 and number < 1e19 then number / 1e3
end as bigint));

create or replace macro has_slashes(text) as regexp_matches(text, '^\d\d?[/-]\d\d?[/-]\d{4}\b');

create or replace macro year_first(text) as case
    when not has_slashes(text) then regexp_replace(text, '^(\d\d?)\.(\d\d?)\.(\d{4}),?', '\3-\2-\1')
    when getvariable('date_order') = 'day_first' then regexp_replace(text, '^(\d+).(\d+).(\d{4}),?', '\3-\2-\1')
    when getvariable('date_order') = 'month_first' then regexp_replace(text, '^(\d+).(\d+).(\d{4}),?', '\3-\1-\2')
end;

-- A year of two digits, a word such as `infinity`, or a zone such as BST could cast to a time that nobody meant.
create or replace macro iso_time(text) as make_timestamp(try(epoch_us(
    try_cast(if(
        (text like '____-%' or text like '____/%') and (text not like '%T' or text like '%GMT'), text, null
    ) as timestamptz)
)));

create or replace macro other_time(text) as coalesce(
    -- 2026030212 and 202603021200 are dates run together, and no epoch numbers.
    epoch_time(try_cast(if(regexp_full_match(text, '20[12]\d[01]\d[0-3]\d[0-2]\d(\d\d)?'), null, text) as double)),
    iso_time(year_first(text)),
    -- In a call of its own: in a list of formats, DuckDB carries one row's offset into the next.
    try_strptime(year_first(text), '%Y-%m-%d %H:%M:%S %z')::timestamp,
    try_strptime(year_first(text), [
        '%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M %p', '%Y%m%dT%H%M%SZ',
        '%d %b %Y %H:%M:%S', '%d %b %Y %H:%M', '%d-%b-%Y %H:%M:%S', '%d %B %Y %H:%M:%S',
        '%b %d, %Y %H:%M:%S', '%B %d, %Y %H:%M:%S', '%b %d, %Y %I:%M:%S %p', '%a, %d %b %Y %H:%M:%S GMT'
    ])::timestamp
);

-- Ids joined by tabs, which compress and compare faster than a list does. Null if the text is no list.
create or replace macro tabbed(text) as case
    when contains(text, chr(9)) then null
    when not starts_with(text, '[') then replace(text, ',', chr(9))
    when contains(text, '{') and try(json_type(text, '$[0]')) = 'OBJECT' then null
    else array_to_string(list_transform(
        coalesce(try(from_json(text, '["varchar"]')), try_cast(text as varchar[])), lambda doc: coalesce(doc, '')
    ), chr(9))
end;

create or replace macro tight(docs) as
    if(contains(docs, ' '), trim(regexp_replace(docs, ' *\t *', chr(9), 'g')), docs);

create or replace macro from_spreadsheet(text) as
    case when contains(text, 'E+') then regexp_full_match(text, '\d([.,]\d+)?E\+\d\d') else false end;
