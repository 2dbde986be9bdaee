"""Small logs, and the plainest possible reading of one."""

HEADER = "# timestamp workers_connected workers_busy tasks_dispatched tasks_done tasks_failed time_send time_polling"
EPOCH = 1_750_000_000_000_000
ROWS = [
    (0, 0, 0, 0, 0, 0, 0, 0),
    (10, 4, 0, 0, 0, 0, 0, 10_000_000),
    (20, 4, 4, 4, 0, 0, 5_000_000, 15_000_000),
    (50, 2, 1, 20, 16, 4, 10_000_000, 30_000_000),
    (100, 0, 0, 20, 20, 5, 10_000_000, 65_000_000),
]


def text(rows=ROWS, header=HEADER, start=EPOCH):
    lines = [" ".join(map(str, (start + round(seconds * 1e6), *values))) for seconds, *values in rows]
    return "\n".join([header, *lines, ""])


def plain_reading(content):
    header, *lines = content.splitlines()
    columns = dict(
        zip(header.split()[1:], zip(*(map(float, line.split()) for line in lines), strict=True), strict=True)
    )
    return {name: values[-1] for name, values in columns.items()}, {
        name: max(values) for name, values in columns.items()
    }
