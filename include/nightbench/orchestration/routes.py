"""The report and triage, behind Airflow's login. Plugin routes are open to anyone unless they ask for it."""

import mimetypes
from datetime import date
from functools import cache
from typing import Annotated, Literal
from urllib.parse import urlsplit

from airflow.api_fastapi.core_api.security import GetUserDep, requires_access_dag
from airflow.configuration import conf
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from pydantic import BaseModel

from nightbench.model.errors import InputError, NightbenchError, NotStored
from nightbench.model.finding import Decision
from nightbench.model.run import AirflowRun
from nightbench.orchestration.links import address
from nightbench.orchestration.wiring import dag_id, task_context
from nightbench.report.templating import assets, render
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
in return, the only script that it may run is the one in this package."""


@cache
def _context() -> Context:
    return task_context()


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


@app.get("/")
def home() -> Response:
    return RedirectResponse(address("/reports/index.html"))


@app.get("/run")
def report_of_run(request: Request, dag: str, run: str, task: str = "") -> Response:
    if dag == dag_id(_context().settings, "trace_backfill"):
        return RedirectResponse(address("/reports/clusters/index.html"))
    if dag == dag_id(_context().settings, "sweep"):
        return RedirectResponse(address("/reports/series/index.html"))
    # The UI fills in the run's id as it is, so its "+00:00" arrives with a space.
    record = _context().store.run_of(AirflowRun(dag_id=dag, run_id=run))
    record = record or _context().store.run_of(AirflowRun(dag_id=dag, run_id=run.replace(" ", "+")))
    if record is None:
        return _notice(
            request, "This run has no report", "Only runs of nightbench's DAGs have one, once they begin.", "reports/"
        )
    page = f"suite-{task}.html" if task in record.suites else "index.html"
    return RedirectResponse(address(f"/reports/{record.id}/{page}"))


@app.get("/reports/findings.html")
def findings(request: Request, user: GetUserDep) -> Response:
    """Drawn afresh, so that a decision shows at once, and with forms for those who may decide."""
    from nightbench.publishing.site import findings_page

    try:
        _may("PUT", request, user)
    except HTTPException:
        return _page(request, findings_page(_context().store))
    return _page(request, findings_page(_context().store, triage=True))


@app.get("/reports/{path:path}")
def stored(request: Request, path: str) -> Response:
    try:
        content = assets().get(path) or _context().store.objects.read(keys.REPORTS + path)
    except NotStored:
        root = "../" * path.count("/")
        return _notice(request, "Nothing is here yet", "A run's report appears when its report task ends.", root, 404)
    if path.endswith(".html"):
        return _page(request, content)
    return Response(content, media_type=mimetypes.guess_type(path)[0] or "text/plain", headers=_headers(_UNTRUSTED))


class Triage(BaseModel):
    action: Literal["ack", "mute", "accept", "reopen"]
    why: str
    until: date | None = None


@app.post("/findings/{finding}")
def triage(finding: str, asked: Triage, who: Annotated[str, Depends(_editor)]) -> Decision:
    from nightbench.findings.triage import decide
    from nightbench.publishing.site import refresh_findings_page

    if not asked.why.strip():
        raise InputError("Say why, for whoever reads this later")
    decision = decide(_context().store, asked.action, finding, who=who, why=asked.why.strip(), until=asked.until)
    refresh_findings_page(_context().store)
    return decision


def _headers(policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }


def _page(request: Request, content: str | bytes, status: int = 200) -> Response:
    hosts = {request.url.netloc, urlsplit(conf.get("api", "base_url", fallback=None) or "").netloc} - {""}
    script = " ".join(host + address("/reports/assets/site.js") for host in sorted(hosts))
    return HTMLResponse(content, status, _headers(_PAGE.format(script=script)))


def _notice(request: Request, title: str, text: str, root: str, status: int = 200) -> Response:
    return _page(request, render("notice.html", root=root, title=title, text=text), status)
