-- From the columns as a file has them (`raw`) to what usage.sql needs, with a verdict on each row.
-- The verdicts are those of definition.Verdict, and only rows with verdict 0 go on.
-- No WITH here: below the WITH of usage.sql, Spark would not know the rows that it has cached, and read them again.
SELECT
    CAST(CASE
        WHEN corrupt THEN 3
        WHEN collection_type <> 0 THEN 1
        WHEN (micros IS NULL AND raw_time IS NOT NULL)
            OR (given_type IS NULL AND raw_type IS NOT NULL)
            OR (collection_id IS NULL AND raw_collection_id IS NOT NULL)
            OR (instance_index IS NULL AND raw_instance_index IS NOT NULL)
            OR (collection_type IS NULL AND raw_collection_type IS NOT NULL)
            OR (priority IS NULL AND raw_priority IS NOT NULL) THEN 4
        WHEN micros IS NULL OR collection_id IS NULL OR instance_index IS NULL THEN 2
        WHEN type_rank IS NULL THEN 5
        WHEN micros < 0 OR (micros > $latest_time AND micros < $after_window) THEN 6
        WHEN cpus < 0 OR memory < 0 THEN 7
        -- Both engines order NaN above every number.
        WHEN cpus > $largest_request OR memory > $largest_request
            OR (cpus IS NULL AND raw_cpus IS NOT NULL)
            OR (memory IS NULL AND raw_memory IS NOT NULL) THEN 8
        ELSE 0
    END AS TINYINT) AS verdict,
    -- With the index, this tells a task as the collection does (it is their XOR). But it differs between a job's
    -- tasks, and Spark sorts fastest when the first key decides.
    (collection_id | spread_index) - (collection_id & spread_index) AS task,
    instance_index,
    -- "After the window" becomes the first time that no event may have, which leaves room for the rank.
    least(greatest(micros, 0), $latest_time + 1) * 16 + type_rank AS moment,
    CAST(CASE $tiers END AS TINYINT) AS tier,
    cpus,
    memory,
    origin
FROM (
    SELECT
        *,
        CASE coalesce(given_type, 0) $ranks END AS type_rank,
        (instance_index & 1048575) << 40 AS spread_index
    FROM (
        SELECT
            *,
            $time AS micros,
            $type AS given_type,
            $collection_id AS collection_id,
            $instance_index AS instance_index,
            $collection_type AS collection_type,
            $priority AS priority,
            $cpus AS cpus,
            $memory AS memory
        FROM raw
    ) AS typed
) AS ranked
