-- The simulated log. Every random choice is a hash of the search's number, so a log depends only on its shape.
create macro unit(n, salt) as hash(n, salt) % 1000000007 / 1000000007.0;
create macro doc(query, place) as (100000 + hash(query::bigint, place::bigint) % 900000)::varchar;
create macro appeal(query, doc) as pow(unit(query::bigint, doc), 3);
create macro stamp(ts) as strftime(ts, '%Y-%m-%dT%H:%M:%S.%gZ');

create macro searches(first, stop, step) as table
with asked as (
    select
        n,
        md5(n::varchar)::uuid::varchar as query_id,
        getvariable('start_') + to_milliseconds(n * getvariable('days_') * 86400000 // getvariable('size_')) as ts,
        'u' || (hash(n, 'user') % (getvariable('size_') // 4 + 1)) as user_id,
        if(unit(n, 'hot') < getvariable('hot_'), 0, floor(pow(getvariable('size_') / 20, unit(n, 'query'))))::bigint as query,
        'query number ' || query as text
    from range(first, stop, step) as numbers (n)
),
answered as (
    select *, [
        doc(query, case
            -- The hot query's first ten are personalised: it has a million possible lists.
            when query = 0 and rank < 10 then rank + 100 * (hash(n || ':' || rank) % 4)::int
            when rank < 3 then (rank + (hash(n, 'order') % 3)::int) % 3
            else rank
        end)
        for rank in range(getvariable('depth_'))
    ] as engine
    from asked
),
offered as (
    select *, if(pins is null, engine,
        [pin for pin in pins if list_contains(engine, pin)] || [doc for doc in engine if not list_contains(pins, doc)]
    ) as challenger
    from answered
    left join pinned using (text)
),
served as (
    select *,
        case when pins is not null and challenger <> engine then if(unit(user_id, 'arm') < 0.5, 'control', 'treatment') end as arm,
        if(arm = 'treatment', challenger, engine) as docs
    from offered
)
select *, [
    rank for rank in range(1, least(len(docs), 20) + 1) if unit(n, rank) < appeal(query, docs[rank]) / rank * 0.6
] as clicked
from served;

create macro signals(earliest, first, stop, since, until) as table
select query_id, stamp(ts + to_seconds(signal.after)) as "timestamp", user_id, signal.type, signal.target
from (
    select query_id, ts, user_id, unnest(
        [{after: 0, type: 'query', target: text}, {after: 0, type: 'results', target: array_to_string(docs, ',')}]
        || if(arm is null, [], [{after: 0, type: 'exposure', target: getvariable('experiment_') || ':' || arm}])
        || if(arm = 'treatment', [{after: 0, type: 'engine_results', target: array_to_string(engine, ',')}], [])
        -- One search in fifty has its clicks delivered twice.
        || [{after: rank * 40, type: 'click', target: docs[rank]} for rank in repeat(clicked, if(n % 50 = 0, 2, 1))]
    ) as signal
    from searches(first, stop, 1)
    union all
    -- Purchases come up to six days after their search.
    select query_id, ts + to_days((n % 7)::int) as bought, user_id, {after: rank * 40, type: 'purchase', target: docs[rank]}
    from (select *, unnest(clicked) as rank from searches(earliest, stop, 31))
    where bought >= since and bought < until
);

create macro ubi(first, stop) as table
select unnest(
    [json_object('application', 'shop', 'query_id', query_id, 'client_id', user_id, 'timestamp', ts,
        'user_query', text, 'query_attributes', json_object(), 'query_response_hit_ids', docs)]
    || [json_object('application', 'shop', 'action_name', 'click', 'query_id', query_id, 'client_id', user_id,
        'session_id', user_id, 'timestamp', ts + to_seconds(rank * 40), 'message_type', 'CLICK_THROUGH',
        'event_attributes', json_object('object', json_object('object_id', docs[rank], 'object_id_field', 'sku'),
            'position', json_object('ordinal', rank),
            'ip', '192.0.2.1', 'browser', 'Mozilla/5.0 (X11; Linux x86_64)')) for rank in clicked]
)
from searches(first, stop, 1);

-- Features and outside labels for the commonest queries.
create view truth as
select 'query number ' || n as query, doc(n, place) as doc_id, round(4 * appeal(n, doc_id))::int as grade,
    appeal(n, doc_id) + unit(doc_id, 'a') as match, appeal(n, doc_id) + 2 * unit(doc_id, 'b') as rating, unit(doc_id, 'c') as price
from range(1, least(20000, getvariable('size_') // 20)) as queries (n), range(least(50, getvariable('depth_'))) as places (place);
