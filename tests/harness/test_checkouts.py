"""Repositories as people have them, as a `repo` and as a Python subject, against real git and git-lfs."""

import base64
import os
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import nightbench
from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline
from nightbench.harness.links import commit_page
from nightbench.harness.repositories import Mirror
from nightbench.harness.subjects import Subjects
from tests.programs import require, wait_until
from tests.repository import Repository, files_of

TOKEN = "planted/token"
REPORT = "echo benchmark,value,unit > {result}; echo work,$(cut -d' ' -f3 %s),s >> {result}"


@pytest.fixture
def mirror(space):
    return lambda address: Mirror(str(address), space, Deadline(120))


@pytest.fixture(params=["repo", "subject"])
def cost_at(request, space, mirror):
    """Builds a ref of the user's repository, checks that this only read it, and gives the cost that was built."""

    def built(repository, ref):
        before = files_of(repository.folder)
        if request.param == "repo":
            source = mirror(repository.folder)
            file = source.built(source.resolve(ref), None, {}, ()) / "slowpoke.py"
        else:
            environment = Subjects(space.home, space, Deadline(120)).prepare([repository.at(ref)], ())
            assert environment.subject.pins == {
                "slowpoke": f"slowpoke @ {repository.at(repository.git('rev-parse', ref))}"
            }
            file = environment.site_packages / "slowpoke.py"
        assert files_of(repository.folder) == before
        return int(file.read_text().split()[-1])

    return built


def test_files_in_git_lfs_come_from_the_clone_or_else_from_its_origin(tmp_path, cost_at):
    require("git-lfs")
    origin = Repository(tmp_path)
    origin.git("lfs", "install", "--local")
    origin.git("lfs", "track", "slowpoke.py")
    old, _ = origin.commit("Old", 1), origin.commit("New", 2)
    user = origin.clone("user")
    user.git("lfs", "install", "--local")
    user.commit("Not pushed", 3)
    assert (cost_at(user, "HEAD"), cost_at(user, old)) == (3, 1)


def test_without_git_lfs_its_pointers_are_not_measured_unless_that_is_asked_for(tmp_path, mirror, monkeypatch):
    origin = Repository(tmp_path)
    (origin.folder / ".gitattributes").write_text("*.bin filter=lfs\n")
    (origin.folder / "data.bin").touch()
    commit = origin.commit("Start", 1)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(require("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(WillNotBuild, match="keeps files in Git LFS: install git-lfs"):
        mirror(origin.folder).built(commit, None, {}, ())
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    assert (mirror(origin.folder).built(commit, None, {}, ()) / "slowpoke.py").exists()


def test_a_shallow_clone_gives_a_remote_branch_and_its_history_once_it_has_it(tmp_path, cost_at, mirror):
    origin = Repository(tmp_path)
    origin.commit("Start", 1)
    start = origin.commit("More", 1)
    origin.git("switch", "--quiet", "--create", "feat")
    commits = [origin.commit("Feature", cost) for cost in (2, 3)]
    origin.git("switch", "--quiet", "main")
    user = origin.clone("user", "--depth=1", "--no-single-branch")
    assert cost_at(user, "origin/feat") == 3
    source = mirror(user.folder)
    assert (source.commits(start, "origin/feat"), "git fetch --unshallow" in source.caveat) == ([], True)
    user.git("fetch", "--quiet", "--unshallow")
    assert [each.id for each, _ in source.commits(start, "origin/feat")] == commits


@pytest.mark.parametrize("options", ["--filter=blob:none", "--filter=tree:0", "--filter=blob:none --depth=2"])
def test_a_partial_clone_gives_what_it_has_and_its_origin_the_rest(tmp_path, cost_at, mirror, options):
    origin = Repository(tmp_path)
    origin.git("config", "uploadpack.allowFilter", "true")
    (origin.folder / ".mailmap").write_text("Test <a@example.org>")
    _, old, new = (origin.commit("Change", cost) for cost in (0, 1, 2))
    user = origin.clone("user", *options.split())
    unpushed = user.commit("Not pushed", 3)
    assert (cost_at(user, "HEAD"), cost_at(user, old)) == (3, 1)
    assert [each.id for each, _ in mirror(user.folder).commits(old, "HEAD")] == [new, unpushed]


def test_a_partial_clone_whose_origin_is_gone_says_so(tmp_path, mirror):
    origin = Repository(tmp_path)
    origin.git("config", "uploadpack.allowFilter", "true")
    old, _ = origin.commit("Old", 1), origin.commit("New", 2)
    user = origin.clone("user", "--filter=blob:none")
    shutil.rmtree(origin.folder)
    with pytest.raises(WillNotBuild, match=f"is a partial clone that lacks files of {old[:10]}"):
        mirror(user.folder).built(old, None, {}, ())


def test_a_repository_with_sha_256(tmp_path, cost_at):
    user = Repository(tmp_path, options=["--object-format=sha256"])
    old, _ = user.commit("Old", 1), user.commit("New", 2)
    assert (len(old), cost_at(user, "main"), cost_at(user, old)) == (64, 2, 1)


def with_submodule(parent):
    """A repository whose slowpoke.py is that of the submodule `../inner`."""
    inner, outer = Repository(parent, "inner"), Repository(parent)
    inner.commit("Start", 5)
    outer.write(0)
    outer.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../inner", "vendor/inner")
    (outer.folder / "slowpoke.py").unlink()
    (outer.folder / "slowpoke.py").symlink_to("vendor/inner/inner.py")
    outer.git("add", ".")
    outer.git("commit", "--quiet", "-m", "Start")
    return outer


def test_a_relative_submodule_comes_from_beside_the_origin_or_from_the_user_s_copy(tmp_path, cost_at):
    outer = with_submodule(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    assert cost_at(outer.clone("elsewhere/user"), "HEAD") == 5
    (outer.folder / "vendor/inner/inner.py").write_text("COST = 6")
    for folder in ("vendor/inner", "."):
        outer.git("-C", folder, "commit", "--quiet", "--all", "-m", "Not pushed")
    assert cost_at(outer, "HEAD") == 6


@pytest.fixture
def served(tmp_path):
    """git's own HTTP server for the test's folder, behind a login."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}":
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            env = {**os.environ, **request, "GIT_PROJECT_ROOT": str(tmp_path)}
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\n" + subprocess.check_output(["git", "http-backend"], input=body, env=env)
            )

        do_POST = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_login_from_the_environment_reaches_a_relative_submodule_and_no_file(
    tmp_path, served, configure, cli, monkeypatch
):
    with_submodule(tmp_path)
    suite = f'[suites.tool]\ncommand = "{REPORT % "slowpoke.py"}"\n'
    address = f"http://me:{TOKEN.replace('/', '%2F')}@{served}/slowpoke"
    configure(f'{suite}repo = "{address}"')
    assert "set it in the environment (NIGHTBENCH_SUITES__TOOL__REPO)" in cli("run", "tool").stderr

    configure(suite)
    monkeypatch.setenv("NIGHTBENCH_SUITES__TOOL__REPO", address.replace("planted", "mistyped"))
    reason = nightbench.run_suites("tool").suites["tool"].reason
    assert ("check the address and git's login" in reason, "mistyped" in reason) == (True, False)
    monkeypatch.setenv("NIGHTBENCH_SUITES__TOOL__REPO", address)
    assert [each.value for each in nightbench.run_suites("tool").suites["tool"].readings] == [5]
    assert [path for path, content in files_of(Path(".nightbench")).items() if b"planted" in content] == []


def test_an_address_with_a_name_alone_asks_the_user_s_own_helper(tmp_path, served, mirror, monkeypatch):
    commit = Repository(tmp_path).commit("Start", 1)
    Path("logins").write_text(f"http://me:{TOKEN.replace('/', '%2F')}@{served}\n")
    Path("gitconfig").write_text(f"[credential]\nhelper = store --file {tmp_path}/logins")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    assert mirror(f"http://me@{served}/slowpoke").resolve("main") == commit


def test_a_package_beside_another_in_one_repository_is_pinned_to_the_same_commit(tmp_path, space):
    user = Repository(tmp_path, "both")
    for name in ("app", "lib"):
        (user.folder / name).mkdir()
        (user.folder / name / f"nightbench_{name}.py").touch()
        (user.folder / name / "pyproject.toml").write_text(user.project(f"nightbench_{name}"))
    with (user.folder / "app/pyproject.toml").open("a") as project:
        project.write('dependencies = ["nightbench_lib"]\n[tool.uv.sources]\n')
        project.write('nightbench_lib = {path = "../lib", editable = true}')
    commit = user.commit("Start", 1)
    subjects = Subjects(space.home, space, Deadline(120))
    built = subjects.prepare([str(user.folder / "app")], ())
    assert built.subject.pins == {
        f"nightbench-{name}": f"nightbench-{name} @ {user.at(commit)}#subdirectory={name}" for name in ("app", "lib")
    }
    assert subjects.build(built.subject.pins.values()).python == built.python


def test_a_repository_that_is_both_asked_for_and_required_is_installed_once(tmp_path, space):
    library, app = Repository(tmp_path), Repository(tmp_path, "nightbench_app")
    address = library.at(library.commit("Start", 1))
    app.write(1)
    with (app.folder / "pyproject.toml").open("a") as project:
        project.write(f'dependencies = ["slowpoke @ {address}"]')
    built = Subjects(space.home, space, Deadline(120)).prepare([str(app.folder), address], ())
    assert built.subject.pins["slowpoke"] == f"slowpoke @ {address}"


def test_a_tag_inside_a_merged_branch_is_an_ancestor(tmp_path, mirror):
    user = Repository(tmp_path)
    user.commit("Start", 1)
    user.git("switch", "--quiet", "--create", "release")
    user.commit("Release", 1)
    user.git("tag", "v1.0")
    user.commit("After the release", 1)
    user.git("switch", "--quiet", "main")
    user.commit("Meanwhile", 1)
    user.git("merge", "--quiet", "--no-ff", "release", "-m", "Merge")
    user.commit("Later", 1)
    source = mirror(user.folder)
    assert [each.title for each, _ in source.commits("v1.0", "main")] == ["Meanwhile", "Merge", "Later"]
    assert source.commits("v1.0", "main~2") == []


def test_the_night_after_a_kill_during_a_fetch_goes_on(tmp_path, configure, monkeypatch):
    user = Repository(tmp_path)
    user.commit("Start", 1)
    configure(f'[suites.tool]\nrepo = "slowpoke"\ncommand = "{REPORT % "slowpoke.py"}"')
    nightbench.run_suites("tool")
    user.commit("Later", 1)
    # A git that stands still while it holds the locks of the refs that it is updating.
    (tmp_path / "bin").mkdir()
    with_hooks = f"s|hooksPath=/dev/null|hooksPath={tmp_path}/bin|; /upload-pack/d"
    for name, text in {
        "reference-transaction": f'[ "$1" = prepared ] && echo $PPID > {tmp_path}/held && sleep 600; true',
        "git": f'exec {require("git")} $(printf "%s\\n" "$@" | sed "{with_hooks}")',
    }.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nset -f\n{text}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    with subprocess.Popen([sys.executable, "-m", "nightbench", "run", "tool"], env=env) as night:
        git = wait_until(lambda: Path("held").exists() and Path("held").read_text(), "the fetch")
        night.kill()
        os.kill(int(git), signal.SIGKILL)
    assert list(Path(".nightbench/repositories").glob("*/refs/heads/main.lock"))
    assert nightbench.run_suites("tool").verdict == "ok"


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("https://gitlab.corp:8443/a/b.git", "https://gitlab.corp:8443/a/b/-/commit/"),
        ("http://me:secret@gitlab.corp/a/b/", "http://gitlab.corp/a/b/-/commit/"),
        ("git@GitHub.com:a/b.git", "https://github.com/a/b/commit/"),
        ("ssh://git@github.com:22/a/b", "https://github.com/a/b/commit/"),
        ("git@github.com-work:a/b.git", None),
        ("git@github.com_work:a/b.git", None),
        ("git@github.com.work:a/b.git", None),
        ("ssh://git@gitlab.work/a/b.git", None),
        ("github:a/b", None),
        ("https://bitbucket.corp/scm/a/b.git", None),
        ("/srv/github.com/a/b", None),
    ],
)
def test_a_commit_has_its_right_link_or_none(address, page):
    assert commit_page(address) == page
