"""Whatever a file holds, a reader gives the right values or an InputError."""

import csv
import io
import json
import statistics
from contextlib import suppress
from datetime import UTC, datetime

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nightbench.model.errors import InputError
from nightbench.model.measurement import Measurement
from nightbench.readers.long_csv import guarded, unguarded
from tests.readers.samples import TOOLS

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)

seconds = st.lists(st.floats(1e-9, 1e4), min_size=1, max_size=5)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
oddities = st.sampled_from([10**400, -1, "", "\ud800", "1e999", "0001-01-01T00:00+14:00", [], {}, [[]], [None]])
anything = oddities | st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner), max_leaves=4
)

WIDE = b"time,commit,branch,load (ms)\n2024.03.04 15:30:00 +0100,aaa,main,10.5\n14/03/2024,bbb,try,11\n"
LONG = b'time,benchmark,value,unit,resolution,parameters,samples\n2024-03-04,a,2,ms,0,"{""n"": 1}","[1, 3]"\n'


def storable(readings):
    for reading in readings:
        for each in reading.measurements:
            assert Measurement.model_validate_json(each.model_dump_json()) == each
        json.dumps([reading.suite, reading.testbed, reading.versions, reading.notes], ensure_ascii=False).encode()


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@seeded
@given(st.sampled_from(TOOLS), seconds, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.data())
def test_a_whole_file_gives_its_values_and_a_cut_one_is_refused(read, refusal, tool, values, encoding, data):
    content = json.dumps(tool(values)).encode(encoding)
    assert [each.value for each in read(content)[0].measurements] == [statistics.median(values)]
    refusal(content[: data.draw(st.integers(0, len(content) - 1))])


@settings(seeded, max_examples=1500)
@given(st.sampled_from(TOOLS), anything, st.booleans(), st.data())
def test_any_field_may_be_missing_or_hold_anything(read, tool, value, remove, data):
    document = tool([0.1, 0.2])
    spots = list(places(document))
    node, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    if remove:
        del node[key]
    else:
        node[key] = value
    with suppress(InputError):
        storable(read(document))


@settings(seeded, max_examples=1500)
@given(
    st.sampled_from([WIDE, LONG]),
    st.binary(max_size=4) | st.text(',;"\r\n\t-+.:/eE09 ²٣', max_size=6).map(str.encode),
    st.integers(0, 110),
    st.integers(0, 12),
    st.booleans(),
)
def test_a_damaged_csv(read, content, patch, start, length, timed):
    with suppress(InputError):
        storable(read(content[:start] + patch + content[start + length :], timed=timed))


DATES = {
    "%Y-%m-%d %H:%M": None,
    "%d/%m/%Y %H:%M": "dmy",
    "%m/%d/%Y %I:%M %p": "mdy",
    "%d.%m.%Y %H:%M": "dmy",
    "%d-%m-%y %H:%M": "dmy",
    "%m/%d/%y %H:%M": "mdy",
    "%y/%m/%d %H:%M": "ymd",
    "%d %b %Y %H:%M": None,
}
minutes = st.datetimes(datetime(2001, 1, 1), datetime(2024, 12, 31), timezones=st.just(UTC)).map(  # noqa: DTZ001
    lambda time: time.replace(second=0, microsecond=0, fold=0)
)


@settings(seeded, max_examples=1000)
@given(
    st.lists(st.tuples(minutes, st.integers(-(10**9), 10**9)), min_size=1, max_size=4),
    st.sampled_from(list(DATES)),
    st.sampled_from([(",", "point"), (";", "point"), (";", "comma"), ("\t", "point")]),
    st.integers(0, 4),
    st.booleans(),
)
def test_any_locale_is_read_right_or_called_ambiguous(read, points, spelling, dialect, digits, grouped):
    delimiter, decimal = dialect
    expected = [(time, amount / 10**digits) for time, amount in points]
    marks = str.maketrans(",.", ".," if decimal == "comma" else ",.")
    text = io.StringIO()
    cells = [(f"{time:{spelling}}", f"{value:{',' * grouped}.{digits}f}".translate(marks)) for time, value in expected]
    csv.writer(text, delimiter=delimiter).writerows([("Date", "A"), *cells])
    try:
        readings, complaint = read(text.getvalue()), None
    except InputError as error:
        readings, complaint = read(text.getvalue(), decimal=decimal, date_order=DATES[spelling]), str(error)
    assert complaint is None or "is ambiguous" in complaint
    assert [(each.time, each.measurements[0].value) for each in readings] == expected


@seeded
@given(st.text("'=+-@ \t\rx", max_size=5))
def test_the_guard_against_formulas_comes_off_again(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).lstrip().startswith(tuple("=+-@"))
