-- What must be known of all the rows before any interval can be measured.
SELECT
    verdict,
    count(*) AS total,
    count(CASE WHEN cpus IS NULL AND memory IS NULL THEN 1 END) AS without_request,
    max(CASE WHEN moment >> 4 <= $latest_time THEN moment >> 4 END) AS latest
FROM judged
GROUP BY verdict
