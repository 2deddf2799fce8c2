-- One row per signal, from a file with one row per search. An action's cell lists the documents acted on.
with signals as (
    select query_id, "timestamp", user_id, _problem, _text, unnest(case
        when _problem is not null then [{'type': null, 'target': null}]
        when coalesce(query_id, "timestamp", query, results) is not null then
            [{'type': 'query', 'target': query}, {'type': 'results', 'target': results}]
            || if(segment <> '', [{'type': 'segment', 'target': segment}], [])
            || flatten([
                [{'type': action.type, 'target': doc} for doc in string_split(tight(tabbed(action.cell)), chr(9)) if doc <> '']
                for action in actions
            ])
    end, recursive := true)
    from mapped
)
select *, null::varchar as value from signals
