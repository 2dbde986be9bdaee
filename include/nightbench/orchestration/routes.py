"""The report and triage, behind Airflow's login. Plugin routes are open to anyone unless they ask for it."""

import hashlib
import mimetypes
import re
import threading
from datetime import date
from functools import cache
from typing import Annotated, Literal
from urllib.parse import quote, urlencode, urlsplit

from airflow.api_fastapi.core_api.security import GetUserDep, requires_access_dag
from airflow.configuration import conf
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from pydantic import BaseModel, Field

from nightbench.model.errors import InputError, NightbenchError, NotStored
from nightbench.model.finding import Decision
from nightbench.model.run import RUN_ID, AirflowRun, Run
from nightbench.orchestration.links import MOUNT, address
from nightbench.orchestration.wiring import context_despite_mistakes, dag_id, has_the_real_store, task_context
from nightbench.report.addresses import series_address, sweep_address, sweep_name
from nightbench.report.site_data import tabs_file
from nightbench.report.templating import CHART_LIBRARY, assets, chart_library, render
from nightbench.settings.context import Context
from nightbench.store import keys

_UNTRUSTED = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; "
    "style-src 'unsafe-inline'; img-src data:; script-src 'unsafe-inline'"
)
"""For a stored file. A flame graph runs its own script, in an origin that can't reach Airflow's."""

_PAGE = (
    "sandbox allow-same-origin allow-scripts allow-forms allow-downloads allow-popups; default-src 'none'; "
    "script-src {script}; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-src 'self'; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
"""For a stored page. It keeps Airflow's origin, or its images would be asked for without the login cookie;
in return, the only scripts that it may run are those that are installed."""

_FIRST_PAGES = ("index.html", "nights.html", "changes.html", "compare.html", "series/index.html", "clusters/index.html")
_MOST_AT_ONCE = 1000
_WHAT_IS_NEEDED = {
    "until": "A mute needs a day on which it ends, such as 2030-01-31",
    "findings": f"Choose from 1 to {_MOST_AT_ONCE:,} findings at once",
    "decisions": f"Give the ids of 1 to {_MOST_AT_ONCE:,} decisions",
}
"""By the field of a request that is not valid."""
_deciding = threading.Lock()
"""So that the second request of a double click sees the decision of the first."""


@cache
def _context() -> Context:
    """The site is where a mistake in the settings is told, so it is served despite one."""
    try:
        return task_context()
    except InputError:
        if has_the_real_store(context := context_despite_mistakes()):
            return context
        raise


def _may(method: Literal["GET", "PUT"], request: Request, user: GetUserDep) -> None:
    requires_access_dag(method, param_dag_id=dag_id(_context().settings, "nightly"))(request, user)


def _reader(request: Request, user: GetUserDep) -> None:
    _may("GET", request, user)


def _editor(
    request: Request,
    user: GetUserDep,
    x_nightbench_triage: Annotated[str | None, Header()] = None,
    sec_fetch_site: Annotated[str, Header()] = "same-origin",
) -> str:
    _may("PUT", request, user)
    if not x_nightbench_triage or sec_fetch_site != "same-origin":
        raise HTTPException(
            403, "A decision needs the X-Nightbench-Triage header, and must come from Airflow's own site"
        )
    return user.get_name()


app = FastAPI(dependencies=[Depends(_reader)], openapi_url=None, redirect_slashes=False)


@app.exception_handler(NightbenchError)
def _refuse(_: Request, error: NightbenchError) -> Response:
    return JSONResponse({"detail": str(error)}, 400 if isinstance(error, InputError) else 503)


@app.exception_handler(RequestValidationError)
def _say_what_is_needed(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    field = next((each for each in first["loc"][1:] if isinstance(each, str)), "body")
    text = _WHAT_IS_NEEDED.get(field, f"The request's {field} is not valid: {first['msg']}")
    return JSONResponse({"detail": text}, 422)


@app.exception_handler(HTTPException)
async def _log_in_first(request: Request, error: HTTPException) -> Response:
    """A person who follows a link goes through the login. A program gets the refusal."""
    is_logged_out = error.status_code == 401 or (error.status_code, error.detail) == (403, "Invalid JWT token")
    if not (is_logged_out and _is_a_person(request)):
        return await http_exception_handler(request, error)
    here = address("/" + quote(request.url.path.partition(f"{MOUNT}/")[2]))
    here += f"?{request.url.query}" if request.url.query else ""
    return RedirectResponse(f"{address('').removesuffix(MOUNT)}/api/v2/auth/login?{urlencode({'next': here})}")


@app.get("/")
def home() -> Response:
    return RedirectResponse(address("/reports/index.html"))


@app.get("/run")
def report_of_run(request: Request, dag: str, run: str, task: str = "") -> Response:
    if dag == dag_id(_context().settings, "trace_backfill"):
        return _report_of_backfill(request, dag, run)
    if dag == dag_id(_context().settings, "sweep"):
        return RedirectResponse(address(f"/reports/{sweep_address(sweep_name(AirflowRun(dag_id=dag, run_id=run)))}"))
    record = next(filter(None, map(_context().store.run_of, _meant(dag, run))), None)
    if record is None:
        return _notice(
            request, "This run has no report", "Only runs of nightbench's DAGs have one, once they begin.", "reports/"
        )
    page = f"suite-{task}.html" if task in record.suites else "index.html"
    return RedirectResponse(address(f"/reports/{record.id}/{page}"))


def _meant(dag: str, run: str) -> list[AirflowRun]:
    """The runs that an address may mean. The UI fills in a run's id as it is, so its "+00:00" arrives with a space."""
    return [AirflowRun(dag_id=dag, run_id=each) for each in dict.fromkeys((run, run.replace(" ", "+")))]


def _report_of_backfill(request: Request, dag: str, run: str) -> Response:
    from nightbench.orchestration.dag_runs import backfill_run
    from nightbench.publishing.backfills import backfill_page

    for airflow in _meant(dag, run):
        if found := backfill_run(airflow):
            return _page(request, backfill_page(_context().store, airflow, found))
    return RedirectResponse(address("/reports/clusters/index.html"))


@app.get("/reports/findings.html")
def findings(request: Request, user: GetUserDep) -> Response:
    """Drawn afresh, with the buttons for those who may decide."""
    from nightbench.publishing.site import findings_page

    return _page(request, findings_page(_context().store, triage=_may_decide(request, user)))


@app.get("/reports/finding.html")
def finding(request: Request, user: GetUserDep) -> Response:
    return _page(request, render("finding.html", root="", triage=_may_decide(request, user)))


@app.get("/reports/{path:path}")
def stored(request: Request, path: str) -> Response:
    if old := re.fullmatch(r"series/([0-9a-f]{16})\.html", path):
        return RedirectResponse(address(f"/reports/{series_address(old[1])}"))
    try:
        installed = chart_library() if path == CHART_LIBRARY else assets().get(path)
        content = installed or _context().store.objects.read(keys.REPORTS + path)
    except NotStored:
        tabs, content = tabs_file(clusters=False)  # every page asks for it, also before the first report
        if path != tabs:
            return _not_yet(request, path)
    if path.endswith(".html"):  # a stored page may be older than the installed scripts, and name too few of them
        return _page(request, _script_pages().get(path, content))
    return _reply(request, content, mimetypes.guess_type(path)[0] or "text/plain", _UNTRUSTED)


@cache
def _script_pages() -> dict[str, bytes]:
    from nightbench.report.site import script_pages

    return dict(script_pages())


class Triage(BaseModel):
    action: Literal["ack", "mute", "accept", "reopen"]
    why: str
    until: date | None = None


class TriageOfSeveral(Triage):
    findings: list[str] = Field(min_length=1, max_length=_MOST_AT_ONCE)


@app.post("/findings/{finding}")
def triage(finding: str, asked: Triage, who: Annotated[str, Depends(_editor)]) -> Decision:
    return triage_several(TriageOfSeveral(findings=[finding], **dict(asked)), who)[0]


@app.post("/findings")
def triage_several(asked: TriageOfSeveral, who: Annotated[str, Depends(_editor)]) -> list[Decision]:
    from nightbench.findings.triage import decide_once
    from nightbench.publishing.site import refresh_findings_page

    if not (why := asked.why.strip()):
        raise InputError("Say why, for whoever reads this later")
    with _deciding:
        decisions = decide_once(_context().store, asked.action, asked.findings, who=who, why=why, until=asked.until)
        refresh_findings_page(_context().store)
    return decisions


class Undo(BaseModel):
    decisions: list[str] = Field(min_length=1, max_length=_MOST_AT_ONCE)


@app.post("/decisions/undo")
def undo_several(asked: Undo, who: Annotated[str, Depends(_editor)]) -> list[Decision]:
    from nightbench.findings.triage import undo
    from nightbench.publishing.site import refresh_findings_page

    with _deciding:
        undos = undo(_context().store, asked.decisions, who=who)
        refresh_findings_page(_context().store)
    return undos


def _may_decide(request: Request, user: GetUserDep) -> bool:
    try:
        _may("PUT", request, user)
    except HTTPException:
        return False
    return True


def _is_a_person(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")


def _not_yet(request: Request, path: str) -> Response:
    """For a person, a page that a run is going to write is no error: it waits, and then shows that page."""
    from nightbench.report.night_pages import pending_page

    store, (folder, _, file) = _context().store, path.partition("/")
    run = store.find_intact(keys.run_record(folder), Run) if RUN_ID.fullmatch(folder) else None
    is_of_a_night = run and file in ("index.html", *(f"suite-{name}.html" for name in run.suites))
    if run and is_of_a_night and _is_a_person(request):
        return _page(request, pending_page(run, store.results(run.id))[1])
    status = 200 if (path in _FIRST_PAGES or folder == "sweeps") and _is_a_person(request) else 404
    text = "A run's report appears when its report task ends."
    if folder == "sweeps":
        text = "A sweep's page appears when it starts to measure. Earlier sweeps are under Sweeps."
    return _notice(request, "Nothing is here yet", text, "../" * path.count("/"), status)


def _reply(request: Request, content: bytes, kind: str, policy: str, status: int = 200) -> Response:
    """A browser asks every time, so that a login is checked, but loads only what has changed."""
    tag = f'"{hashlib.sha256(content + policy.encode()).hexdigest()[:24]}"'
    headers = {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
        "ETag": tag,
    }
    if status == 200 and tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, status, headers, kind)


def _page(request: Request, content: str | bytes, status: int = 200) -> Response:
    hosts = {request.url.netloc, urlsplit(conf.get("api", "base_url", fallback=None) or "").netloc} - {""}
    scripts = sorted(path for path in (*assets(), CHART_LIBRARY) if path.endswith(".js"))
    policy = _PAGE.format(
        script=" ".join(host + address(f"/reports/{path}") for host in sorted(hosts) for path in scripts)
    )
    return _reply(request, content.encode() if isinstance(content, str) else content, "text/html", policy, status)


def _notice(request: Request, title: str, text: str, root: str, status: int = 200) -> Response:
    waiting = {"stamp": "waiting"} if status == 200 else {}
    return _page(request, render("notice.html", root=root, title=title, text=text, **waiting), status)
