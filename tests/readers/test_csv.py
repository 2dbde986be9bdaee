from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

CLEAN = "time,commit,load (ms),size\n2024-03-04 15:30,aaa,10.5,1234567\n2024-03-14 09:00,bbb,1200.25,\n"


def rows(readings):
    return [
        (f"{reading.time:%m-%d %H:%M}", reading.versions.get("commit"), each.benchmark, each.metric.unit, each.value)
        for reading in readings
        for each in reading.measurements
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.replace("time,commit,load (ms),size", "TIME,Commit_ID,Load （MS）,SIZE"),
        CLEAN.replace("1234567", '"1,234,567"').replace("1200.25", '"1,200.25"'),
        'Results, by "date\nDate,2024-03-15\n\n' + CLEAN + "# checked\n",
        CLEAN + CLEAN.partition("\n")[0],
        "sep=;\nDate;Time;Commit;Load [ms];Size\n04.03.2024;15:30;aaa;10,5;1.234.567\n14.3.2024;9:00;bbb;1 200,25;-",
        ",date,commit,load (ms),size\n0,3/4/24 3:30 PM,aaa,1.05E+01,1234567\n1,3/14/24 9:00 AM,bbb,1200.25,NaN\n",
    ],
)
def test_a_wide_file_as_people_save_it(read, saved):
    assert rows(read(saved)) == [
        ("03-04 15:30", "aaa", "load", "s", 0.0105),
        ("03-04 15:30", "aaa", "size", "", 1234567),
        ("03-14 09:00", "bbb", "load", "s", 1.20025),
    ]


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-04T15:30:00Z",
        "2024.03.04 16:30:00 +0100",
        "2024/3/4 10:30 -05:00",
        "2024-03-04 16:30 UTC+1",
        "Mon Mar 4 16:30:00 2024 +0100",
        "Mon, 04 Mar 2024 15:30:00 GMT",
        "March 4th, 2024 at 3:30 p.m.",
        "4-Mar-24 15:30",
        "04.03.2024 15:30",
        "20240304T153000Z",
        "20240304153000",
        "1709566200",
        "1709566200000",
        "45355.6458333",
    ],
)
def test_spellings_of_a_time(read, written):
    assert read(f'time,a\n"{written}",1\n')[0].time == datetime.fromisoformat("2024-03-04T15:30:00Z")


def test_the_time_zone_is_for_times_that_state_none(read):
    found = read("time,a\n2024-07-01 12:00,1\n2024-07-01 12:00Z,1\n", timezone=ZoneInfo("Europe/Zurich"))
    assert [reading.time.hour for reading in found] == [10, 12]


def test_an_ambiguous_date_names_the_option(read, refusal):
    text = "date,a\n03/04/2024,1\n05/04/2024,2\n"
    assert "--date-order dmy (03 April 2024) or --date-order mdy (04 March 2024)" in refusal(text)
    assert [read(text, date_order=order)[0].time.month for order in ("dmy", "mdy")] == [4, 3]
    assert read(text + "13/04/2024,3\n")[0].time.month == 4
    assert "--date-order ymd" in refusal("date,a\n24-03-14,1\n")


def test_an_ambiguous_number_names_the_option(read, refusal):
    text = "date;a\n2024-03-04;1.234\n"
    assert "--decimal point (1.234) or --decimal comma (1234)" in refusal(text)
    assert [read(text, decimal=mark)[0].measurements[0].value for mark in ("point", "comma")] == [1.234, 1234]
    assert read(text + "2024-03-05;0,5\n")[0].measurements[0].value == 1234
    assert read(text.replace(";", ","))[0].measurements[0].value == 1.234
    assert "ambiguous" in refusal('date,a\n2024-03-04,"1,234"\n')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,a\n13/04/2024,1\n04/13/2024,1\n", "line 3, column 'date': '04/13/2024' has day and month in another"),
        ("date,a\n2024-02-30,1\n", "is not a date"),
        ("date,a\n2024-03-04 15:30 CET,1\n", "is not a date"),
        ("time,a\n0.53,1\n", "is not a date"),
        ("date,a\n2024-03-04,1\nTotal,1\n", "line 3"),
        ("date,a\n2024-03-04,1,5\n", "line 2 has a cell that is below no heading"),
        ("date,a,b\n2024-03-04,1\n", "line 2 has 2 cells"),
        ("date,a,A\n2024-03-04,1,2\n", "two columns are called 'a'"),
        ('date,a\n2024-03-04,"1\n2024-03-05,2\n', "line 2 has a quote"),
        ("date;a\n2024-03-04;1.5\n2024-03-05;1,5\n", "does not have the decimal point"),
        ("date,a,b\n2024-03-04,1,5 ms\n", "column 'b': '5 ms' is not a plain number"),
        ("date,a\n2024-03-04,1\n2024-03-05,#DIV/0!\n", "is not a plain number"),
        ("date,a\n2024-03-04,1e999\n", "no measurement"),
        ("date,a\n", "no rows"),
        ("benchmark,value\na,1\n", "no column of times"),
        ("time,benchmark,value,better\n2024-03-04,a,1,more\n", "column 'better'"),
        ("time,benchmark,value,parameters\n2024-03-04,a,1,n=1\n", "column 'parameters'"),
        ('time,benchmark,value,samples\n2024-03-04,a,5,"[1, 2]"\n', "not the median"),
    ],
)
def test_what_cannot_be_read_right_is_refused(refusal, text, cause):
    assert cause in refusal(text)


def test_branches_directions_and_columns_that_are_not_benchmarks(read):
    text = "date,commit,build,branch,time,rows/s,score\n2024-03-04,1234567,7,main,1,2,3\n2024-03-05,89,8,try,1,2,3\n"
    main, side = read(text, higher=("SC*",))
    assert {each.benchmark: each.metric.better for each in main.measurements} == {
        "time": "lower",
        "rows/s": "higher",
        "score": "higher",
    }
    assert (main.measurements[0].parameters, side.measurements[0].parameters) == ({}, {"branch": "try"})


@pytest.mark.parametrize(
    "text",
    [
        "date,os,a\n2024-03-04,linux,1\n2024-03-04,mac,2\n",
        "date,os,benchmark,value\n2024-03-04,linux,a,1\n2024-03-04,mac,a,2\n",
    ],
)
def test_different_cases_are_never_blended(read, refusal, text):
    assert "--parameter 'os'" in refusal(text)
    found = [each for reading in read(text, parameter=("OS",)) for each in reading.measurements]
    assert [(each.parameters, each.value) for each in found] == [({"os": "linux"}, 1), ({"os": "mac"}, 2)]


def test_repeated_rows_of_a_long_file_are_samples(read):
    text = "Date;Benchmark;Value;Unit\n04.03.2024;Sort;1,5;ms\n04.03.2024;Sort;2500;µs\n04.03.2024;Sort;;ms\n"
    [[found]] = [reading.measurements for reading in read(text.encode("cp1252"))]
    assert (found.benchmark, found.metric.name, found.samples) == ("Sort", "time", (0.0015, 0.0025))


def test_rows_without_times_are_samples(read):
    [reading] = read("a,b\n1,2\n3,4\n", timed=False)
    assert [each.samples for each in reading.measurements] == [(1, 3), (2, 4)]


@pytest.mark.parametrize("title", ["", "Name,weekly\n"])
def test_a_first_row_without_a_figure_is_not_the_header(read, refusal, title):
    text = title + "name,median (ms)\nparse,{}\ndump,2.5\nload,3\n"
    (found,) = read(text.format("n/a"), timed=False)
    assert [(each.benchmark, each.value) for each in found.measurements] == [("dump", 0.0025), ("load", 0.003)]
    assert [each.benchmark for each in found.omissions] == ["parse"]
    assert "'about 1.5' is not a plain number" in refusal(text.format("about 1.5"), timed=False)


@pytest.mark.parametrize(("total", "is_noted"), [(4, True), (5, False)])
def test_a_row_that_adds_up_the_others_is_kept_and_pointed_out(read, total, is_noted):
    text = f"name,median (ms)\nparse,1.5\ndump,2.5\nTotal,{total}\n"
    (found,) = read(text, timed=False)
    assert [each.benchmark for each in found.measurements] == ["parse", "dump", "Total"]
    assert any("'Total' adds up the others" in each for each in found.notes) == is_noted
