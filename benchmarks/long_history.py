"""A night's analysis and report on a long, synthetic history: time, memory, S3 requests, and a reader's wait.

Give it an empty prefix of a bucket, with the AWS_ variables set; without one it uses a folder, and counts nothing.
Earlier nights exist as the store would hold them for this purpose: a run record each, the index, the lists of nights
and of their steps, and last night's findings. Tonight is a whole result. Each step runs in a process of its own.
Chromium then opens a copy of the site from a folder, with an empty cache.
"""

import argparse
import multiprocessing
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from nightbench.model.history import Block, History
from nightbench.model.measurement import TIME, Measurement
from nightbench.model.result import Result
from nightbench.model.run import Run, run_id
from nightbench.model.subject import Subject, Testbed
from nightbench.model.summary import Night, Nights
from nightbench.night.analyse import analyse
from nightbench.night.report import write_report
from nightbench.publishing.steps import steps_of_the_nights
from nightbench.settings import load_settings
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.index import load_history, save_history
from nightbench.store.s3 import Bucket

SUITES = ("a", "b", "c", "d", "e")


def open_context(location: str) -> Context:
    return Context.open(load_settings({"NIGHTBENCH_STORE": location}))


def result(run: Run, suite: str, values: list[float], night: int) -> Result:
    return Result(
        run=run.id,
        suite=suite,
        attempt="1",
        status="ok",
        started=run.started,
        finished=run.started,
        testbed=Testbed(name="synthetic"),
        subject=Subject(components={"library": f"1.{night // 10}"}),
        measurements=tuple(
            Measurement(benchmark=f"case-{number}", metric=TIME, samples=(value * 0.99, value, value * 1.01))
            for number, value in enumerate(values)
        ),
    )


def fill(context: Context, series: int, nights: int) -> Run:
    """2% noise, 2% outliers, and a step of up to 20% about every 300 nights."""
    random, shape = np.random.default_rng(1), (nights, len(SUITES), series // len(SUITES))
    steps = np.cumsum(random.uniform(-0.2, 0.2, shape) * (random.random(shape) < 1 / 300), axis=0)
    values = np.exp(steps + random.normal(0, 0.02, shape) + 0.3 * (random.random(shape) < 0.02) - 4)
    starts = [datetime(2024, 1, 1, 2, tzinfo=UTC) + timedelta(days=night) for night in range(nights)]
    runs = [Run(id=run_id(start, ""), started=start, preset="nightly", suites=SUITES) for start in starts]

    first = {suite: History.of(result(runs[0], suite, values[0, 0].tolist(), 0), "manual") for suite in SUITES}
    parts = list(first.values())
    for night, run in enumerate(runs[:-2]):
        for number, suite in enumerate(SUITES):
            empty = History.of(result(run, suite, [], night), "manual")
            figures = values[night, number][:, None] * np.array([1, 0.995, 1.005])
            block = Block(empty.origins[0], first[suite].blocks[runs[0].id, suite].series, figures)
            parts.append(History({(run.id, suite): block}, {}, empty.versions))
    store = context.store
    save_history(store, History.merged(parts), [run.id for run in runs[:-2]])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: store.put(keys.run_record(run.id), run), runs[:-1]))
        list(pool.map(lambda run: store.objects.write(keys.report(run.id), b"\n"), runs[:-1]))
    listed = (
        Night(run=run.id, verdict="ok", headline="Nothing got slower.", preset="nightly", trigger="scheduled")
        for run in runs[:-1]
    )
    store.put(keys.NIGHTS, Nights(nights=tuple(listed)))

    for night in (nights - 2, nights - 1):
        store.put(keys.run_record(runs[night].id), runs[night])
        for number, suite in enumerate(SUITES):
            store.put_result(result(runs[night], suite, values[night, number].tolist(), night))
        if night == nights - 2:
            analyse(context, runs[night])
            steps_of_the_nights(store, load_history(store), "")
    return runs[-1]


def measured(step: Callable[[Context, Run], object], location: str, run: Run) -> str:
    context, requests = open_context(location), list[str]()
    if isinstance(context.store.objects, Bucket):
        events = context.store.objects.client.meta.events
        events.register("before-send", lambda request, **_: requests.append(request.method))
    start = time.perf_counter()
    step(context, run)
    seconds = time.perf_counter() - start
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024
    counted = f", {len(requests)} requests, of which {requests.count('PUT')} puts" if requests else ""
    return f"{seconds:.1f} s, {peak / 1e6:.0f} MB{counted}"


def read_in_a_browser(context: Context, copy: Path) -> None:
    objects = context.store.objects
    for key in (entry.key for entry in objects.entries(keys.REPORTS) if entry.size > 1):
        (copy / key).parent.mkdir(parents=True, exist_ok=True)
        (copy / key).write_bytes(objects.read(key))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, loaded = browser.new_page(), list[str]()
        page.on("request", lambda request: loaded.append(request.url.removeprefix("file://").partition("?")[0]))
        page.goto((copy / keys.REPORTS / "index.html").as_uri())
        print(f"  the front page, with all that it loads: {sum(Path(f).stat().st_size for f in loaded) / 1e3:.0f} kB")
        night = page.locator(".verdict h2 a").evaluate("link => link.href")
        for name, address, links in (
            ("a suite's page", night.replace("index.html", "suite-a.html"), "td a[href*='series/']"),
            ("the list of series", (copy / keys.REPORTS / "series/index.html").as_uri(), "#list td a"),
        ):
            page = browser.new_page()
            page.goto(address)
            link = page.locator(links).first
            link.scroll_into_view_if_needed()
            start = time.perf_counter()
            link.click()
            page.wait_for_selector(".chart .scatterlayer .js-line", state="attached")
            print(f"  from a click on {name} to the graph: {time.perf_counter() - start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", nargs="?", help="such as s3://bucket/scratch")
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--nights", type=int, nargs="+", default=[100, 1000])
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for nights in asked.nights:
            location = f"{asked.store or folder}/{nights}"
            context = open_context(location)
            run = fill(context, asked.series, nights)
            print(f"{asked.series:,} series over {nights:,} nights")
            for step in (analyse, write_report):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    print(f"  {step.__name__}: {pool.submit(measured, step, location, run).result()}")
            read_in_a_browser(context, Path(folder, f"copy-{nights}"))


if __name__ == "__main__":
    main()
