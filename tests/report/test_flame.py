import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

from nightbench.model.profile import Profile
from nightbench.report.flame import differential_flame_graph, flame_graph
from tests.browser import open_page
from tests.programs import require

SVG = "{http://www.w3.org/2000/svg}"
STACKS = {"main (a.py);read (io.py);read (io.py)": 25, "main (a.py);read (io.py)": 25, "main (a.py);parse (b.py)": 150}


def profile(stacks, calls=1):
    return Profile(benchmark="b", process="p", rate=100, calls=calls, stacks=stacks)


def frames(svg):
    found = (each for each in ElementTree.fromstring(svg).iter(f"{SVG}g") if each.get("class") == "frame")
    return [(each.find(f".//{SVG}text").text, each.find(f"{SVG}svg").get("width")) for each in found]


def test_widths_are_shares_of_the_time():
    assert frames(flame_graph(profile(STACKS), "t")) == [
        ("all", "100.0000%"),
        ("main (a.py)", "100.0000%"),
        ("parse (b.py)", "75.0000%"),
        ("read (io.py)", "25.0000%"),
        ("read (io.py)", "12.5000%"),
    ]


def test_names_stay_text():
    name = '<lambda> ("a" & <b>]]>\x07.py)'
    svg = flame_graph(profile({name: 1}), "</title><script>")
    assert frames(svg)[1][0] == name.replace("\x07", "\ufffd")
    assert len(list(ElementTree.fromstring(svg).iter(f"{SVG}script"))) == 1


def test_an_empty_profile_and_a_very_deep_one():
    assert "no samples" in flame_graph(profile({}), "t")
    assert "no samples" in differential_flame_graph(profile({}), profile({}), "t")
    assert len(frames(flame_graph(profile({";".join(["f"] * 1500): 1}), "t"))) == 1501


def test_a_differential_marks_growth_shows_what_vanished_and_ignores_noise():
    base = profile({"m;gone": 200, "m;steady": 400, "m;slower": 100}, calls=2)
    svg = differential_flame_graph(base, profile({"m;steady": 210, "m;slower": 300}), "t")
    assert [label for label, _ in frames(svg)] == ["all", "m", "▼ gone", "▲ slower", "steady"]
    table = ElementTree.fromstring(svg).find(".//*[@id='grown']")
    assert [each.text for each in table.iterfind(".//{*}td")] == ["500 ms", "3 s", "slower"]


class Sandboxing(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", "sandbox allow-scripts")
        super().end_headers()


@pytest.fixture
def served(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Sandboxing, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_zoom_and_search_work_directly_and_in_a_sandboxed_iframe(tmp_path, served):
    (tmp_path / "graph.svg").write_text(flame_graph(profile(STACKS), "t"))
    (tmp_path / "index.html").write_text('<iframe src="graph.svg" width="800" height="400"></iframe>')
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page()
        errors = []
        page.on("pageerror", errors.append)
        for address, width in (((tmp_path / "graph.svg").as_uri(), 1280), (f"{served}/index.html", 800)):
            page.goto(address)
            graph = page.frames[-1]
            read, parse = (graph.locator(f".frame[data-name^={name}]").first for name in ("read", "parse"))
            expect(read.locator("text")).to_be_visible()
            assert read.locator("rect").bounding_box()["width"] == pytest.approx(width / 4, abs=3)
            read.locator("rect").click()
            expect(parse).to_be_hidden()
            assert read.locator("rect").bounding_box()["width"] == pytest.approx(width, abs=3)
            graph.locator("#reset").click()
            expect(parse).to_be_visible()
            for query, answer in (("READ (io", "2 frames, 25.0% of all"), ("^(pa|re)", "3 frames, 100.0% of all")):
                graph.locator("#search").fill(query)
                expect(graph.locator("#matched")).to_have_text(answer)
            assert graph.locator(".match").count() == 3
        assert not errors


def test_on_a_dark_phone_it_is_dark_and_its_text_wraps_at_full_size(tmp_path):
    name = "a_function_with_a_long_name (in/a/package/that/is/deeply/nested/module.py)"
    graph = differential_flame_graph(profile({f"m;{name}": 100}), profile({f"m;{name}": 900}), "A long title " * 8)
    (tmp_path / "graph.svg").write_text(graph)
    with open_page(is_mobile=True, viewport={"width": 375, "height": 700}, color_scheme="dark") as (page, errors):
        page.goto((tmp_path / "graph.svg").as_uri())
        assert page.evaluate("[innerWidth, visualViewport.scale]") == [375, 1]
        page.wait_for_function("document.querySelector('#frames').getAttribute('y') > 120")
        above, frame, table = (page.locator(each).first.bounding_box() for each in ("#detail", ".frame rect", "#grown"))
        assert above["y"] + above["height"] <= frame["y"] < table["y"]
        assert table["x"] + table["width"] <= 375
        assert imread(BytesIO(page.screenshot()))[-1, -1, :3].max() < 0.2
        assert not errors
