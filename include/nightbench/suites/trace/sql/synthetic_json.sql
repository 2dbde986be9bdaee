-- Generated events as BigQuery exports them: integers are quoted, floats are bare, and nulls are left out.
SELECT concat(
    '{"time":"', time, '","type":"', type, '","collection_id":"', collection_id,
    '","scheduling_class":"', scheduling_class, '","missing_type":"', missing_type,
    '","collection_type":"', collection_type, '","priority":"', priority,
    '","alloc_collection_id":"', alloc_collection_id, '","instance_index":"', instance_index,
    '","machine_id":"', machine_id, '","alloc_instance_index":"', alloc_instance_index, '"',
    ',"resource_request":{"cpus":' || resource_request.cpus || ',"memory":' || resource_request.memory || '}',
    ',"constraint":[',
    CASE WHEN collection_id % 7 < 2 THEN concat(
        '{"name":"', to_base64(unhex(sha256((collection_id % 23)::VARCHAR))),
        '","value":"', to_base64(unhex(sha256((collection_id % 61)::VARCHAR))), '","relation":"2"}'
    ) END,
    ']}', chr(10)
) AS line
FROM generated
