-- What Spark's JSON reader is given. It drops in silence whatever follows a line's first object, such as a second
-- event. Inside another object, that is an error.
SELECT concat('{"event":', value, '}') AS line
FROM lines
WHERE CASE WHEN startswith(value, '{') THEN true ELSE value RLIKE '\\S' END
