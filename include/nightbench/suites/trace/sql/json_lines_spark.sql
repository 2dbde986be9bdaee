-- Spark's reading of JSON lines. Its own reader drops in silence whatever follows a line's first object, such as a
-- second event. Inside another object, that is an error. As in events.sql, a WITH would defeat Spark's cache.
SELECT
    origin,
    line.event.time AS raw_time,
    line.event.type AS raw_type,
    line.event.collection_id AS raw_collection_id,
    line.event.instance_index AS raw_instance_index,
    line.event.collection_type AS raw_collection_type,
    line.event.priority AS raw_priority,
    line.event.resource_request.cpus AS raw_cpus,
    line.event.resource_request.memory AS raw_memory,
    line._corrupt_record IS NOT NULL OR line.event IS NULL AS corrupt
FROM (
    SELECT
        _origin AS origin,
        from_json(
            concat('{"event":', value, '}'),
            'event STRUCT<
                time STRING, type STRING, collection_id STRING, instance_index STRING, collection_type STRING,
                priority STRING, resource_request STRUCT<cpus $request, memory $request>
            >, _corrupt_record STRING',
            map('allowSingleQuotes', 'false')
        ) AS line
    FROM file
    WHERE CASE WHEN startswith(value, '{') THEN true ELSE value RLIKE '\\S' END
) AS parsed
