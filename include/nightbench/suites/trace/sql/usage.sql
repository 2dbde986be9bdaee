-- Requested resource-time, from the kept rows of events.sql. Spark and DuckDB both run this text.
-- `events` may hold any set of whole tasks: the rows that come out add up across such sets.
--
-- A moment is 16 * time + rank, where the rank orders the events of one instant:
--   0 SUBMIT, 1 QUEUE, 2 ENABLE, 3 UPDATE_PENDING, 4 SCHEDULE, 5 UPDATE_RUNNING,
--   6 EVICT, 7 FAIL, 8 FINISH, 9 KILL, 10 LOST. An ending's code is its rank less 2.
WITH neighbours AS (
    -- All share one window, so that the events are sorted once.
    SELECT
        moment,
        tier,
        lag(moment) OVER history AS previous,
        lead(moment) OVER history AS successor,
        lead(CASE WHEN (moment & 15) >= 6 THEN moment END IGNORE NULLS) OVER history AS next_ending,
        last_value(CASE WHEN (moment & 15) >= 6 THEN moment END IGNORE NULLS) OVER whole_history AS last_ending,
        coalesce(last_value(cpus IGNORE NULLS) OVER so_far, lead(cpus) OVER history, 0) AS cpus,
        coalesce(last_value(memory IGNORE NULLS) OVER so_far, lead(memory) OVER history, 0) AS memory
    FROM events
    WINDOW
        history AS ($by_task),
        so_far AS ($by_task ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW),
        whole_history AS ($by_task ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),

openings AS (
    SELECT
        *,
        -- An UPDATE_RUNNING directly after an ending is clock drift.
        (moment & 15) = 4 OR ((moment & 15) = 5 AND coalesce(previous & 15, 0) < 6) AS opens
    FROM neighbours
    WHERE (moment & 15) IN (4, 5) OR previous IS NULL
),

intervals AS (
    SELECT
        *,
        CASE WHEN opens THEN
            least(greatest(coalesce(successor >> 4, $window_end), $window_opens), $window_end)
            - least(greatest(moment >> 4, $window_opens), $window_end)
        ELSE 0 END AS micros
    FROM openings
),

rounded AS (
    -- Doubles from 2^52 up are whole, so adding 2^52 rounds half to even. The engines' round() does not.
    SELECT
        *,
        CASE WHEN micros * cpus < $two_52 THEN (micros * cpus + $two_52) - $two_52 ELSE micros * cpus END AS cpu,
        CASE WHEN micros * memory < $two_52 THEN (micros * memory + $two_52) - $two_52 ELSE micros * memory END AS ram
    FROM intervals
)

-- Each sum is taken in digits of base 2^28, which can't overflow, and put together by the caller.
SELECT
    (last_ending & 15) - 2 AS last_ending,
    (next_ending & 15) - 2 AS attempt_ending,
    tier,
    sum(micros & 268435455) AS micros_0,
    sum(micros >> 28) AS micros_1,
    sum(CAST(cpu - floor(cpu / $two_28) * $two_28 AS BIGINT)) AS cpu_0,
    sum(CAST(floor(cpu / $two_28) AS BIGINT) & 268435455) AS cpu_1,
    sum(CAST(floor(cpu / $two_28) AS BIGINT) >> 28) AS cpu_2,
    sum(CAST(ram - floor(ram / $two_28) * $two_28 AS BIGINT)) AS ram_0,
    sum(CAST(floor(ram / $two_28) AS BIGINT) & 268435455) AS ram_1,
    sum(CAST(floor(ram / $two_28) AS BIGINT) >> 28) AS ram_2,
    count(CASE WHEN opens THEN 1 END) AS intervals,
    count(CASE WHEN previous IS NULL THEN 1 END) AS tasks,
    count(CASE WHEN previous IS NULL AND (moment & 15) > 0 AND moment >> 4 >= $window_opens THEN 1 END)
        AS histories_without_start,
    count(CASE
        WHEN (moment & 15) = 4 AND next_ending >> 4 = moment >> 4 AND moment >> 4 BETWEEN $window_opens AND $window_end
        THEN 1
    END) AS simultaneous_endings,
    count(CASE WHEN opens AND (successor & 15) < 5 AND coalesce(next_ending >> 4, -1) <> successor >> 4 THEN 1 END)
        AS lost_endings,
    count(CASE WHEN opens AND successor IS NULL THEN 1 END) AS never_ended,
    count(CASE WHEN (moment & 15) = 5 AND NOT opens THEN 1 END) AS drifted_updates
FROM rounded
GROUP BY 1, 2, 3
