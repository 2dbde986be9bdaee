-- DuckDB's reading of JSON lines. Integers are taken as text, because its own casts would round 1.5.
WITH parsed AS (
    SELECT origin, line, try(from_json(line, '{
        "time": "VARCHAR", "type": "VARCHAR", "collection_id": "VARCHAR", "instance_index": "VARCHAR",
        "collection_type": "VARCHAR", "priority": "VARCHAR",
        "resource_request": {"cpus": "DOUBLE", "memory": "DOUBLE"}
    }')) AS event
    FROM piece
)

SELECT
    origin,
    event.time AS raw_time,
    event.type AS raw_type,
    event.collection_id AS raw_collection_id,
    event.instance_index AS raw_instance_index,
    event.collection_type AS raw_collection_type,
    event.priority AS raw_priority,
    -- from_json takes a value of the wrong shape for an absent one, so those few lines are looked at again.
    coalesce(
        event.resource_request.cpus,
        CASE WHEN try(line ->> '/resource_request/cpus') IS NOT NULL THEN 'NaN'::DOUBLE END
    ) AS raw_cpus,
    coalesce(
        event.resource_request.memory,
        CASE WHEN try(line ->> '/resource_request/memory') IS NOT NULL THEN 'NaN'::DOUBLE END
    ) AS raw_memory,
    CASE
        WHEN event.resource_request.cpus IS NOT NULL THEN false
        WHEN NOT json_valid(line) THEN true
        ELSE json_type(line) <> 'OBJECT'
            OR coalesce(json_type(line, '/resource_request'), 'NULL') NOT IN ('OBJECT', 'NULL')
    END AS corrupt
FROM parsed
