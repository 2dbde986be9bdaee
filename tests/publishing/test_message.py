import base64
import json
import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from nightbench.model.connection import Connection
from nightbench.model.errors import InputError
from nightbench.model.experiment import Commit
from nightbench.night.notify import notify, notify_of_no_report
from nightbench.publishing.delivery import MailServer, NotDelivered
from nightbench.publishing.messages import message_of
from nightbench.report.message import compose
from nightbench.settings.context import Context
from nightbench.settings.notify import NotifySettings
from tests import servers
from tests.programs import free_ports

HOSTILE = "<img src=x onerror=alert(1)>&\r\nBcc: thief@example.org <!channel> @here =?utf-8?q?x?= $\\bad{"


def text_of(mail):
    return mail.get_body(["plain"]).get_content()


def test_a_quiet_night_is_three_lines(configure, mailbox, report_of):
    configure(mailbox.settings + 'base_url = "https://bench.example.org/reports"')
    context, summary = report_of("quiet")
    notify(context, summary)
    (mail,) = mailbox.messages
    assert mail["Subject"] == "nightbench 2026-01-13 ok: no regression"
    assert text_of(mail).splitlines() == [
        "No regression found, with 10 series judged by history alone.",
        "Measured 10 series of demo with the nightly preset.",
        f"Report: https://bench.example.org/reports/{summary.run}/index.html",
    ]


def test_a_regression_comes_with_its_values_cause_plot_link_and_command(configure, mailbox, report_of):
    configure(mailbox.settings)
    notify(*report_of("regressed"))
    (mail,) = mailbox.messages
    assert mail["Subject"] == "nightbench 2026-01-13 regressed: demo load time 12×"
    parts = [
        "One new regression",
        "20.1 ms → 250 ms",
        "Confirmed: ",
        "Cause: lib 1 → 2",
        "Details: file://",
        "Reproduce: again",
        "WHAT CHANGED",
    ]
    places = [text_of(mail).index(part) for part in parts]
    assert places == sorted(places)
    (image,) = (part for part in mail.walk() if part.get_content_type() == "image/png")
    assert f'src="cid:{image["Content-ID"].strip("<>")}"' in mail.get_body(["html"]).get_content()
    assert image.get_content().startswith(b"\x89PNG")


def test_each_channel_links_to_the_finding_s_own_page_on_its_first_night_and_later(report_of):
    summary = report_of("regressed")[1]
    (finding,) = summary.findings
    link = f"https://bench.example.org/finding.html?id={finding.id}"
    for news in ("new", None):
        message = compose(summary.but(findings=(finding.but(news=news),)), "https://bench.example.org/".__add__)
        assert f"Details: {link}\n" in message.text()
        assert f"Details: {link}\n" in message.webhook_payload()["text"]
        assert f'href="{link}"' in message.html()


def test_a_commit_s_address_is_a_link_in_html_and_does_not_show_its_whole_hash(report_of):
    summary = report_of("regressed")[1]
    (finding,) = summary.findings
    commit = Commit(id="ab" * 20, title="Parse twice", link=f"https://example.org/commit/{'ab' * 20}")
    blamed = finding.but(culprits=(finding.culprits[0].but(head=commit.id, commits=(commit,)),))
    html = compose(summary.but(findings=(blamed,)), str).html()
    assert (f'href="{commit.link}"' in html, html.count(commit.id)) == (True, 1)


def test_a_failed_night_names_the_cause_first(configure, mailbox, report_of):
    configure(mailbox.settings + 'when = "news"')
    notify(*report_of("failed", "no"))
    (mail,) = mailbox.messages
    assert mail["Subject"] == "nightbench 2026-01-13 failed: demo failed"
    assert text_of(mail).splitlines()[2:5] == ["FAILED OR MISSING", "- demo: failed", "  The server said no"]


def test_long_lists_are_cut_with_a_count(report_of):
    summary = report_of("regressed")[1]
    many = summary.but(findings=[summary.findings[0].but(id=str(number)) for number in range(12)])
    text = compose(many, str).text()
    assert (text.count("Reproduce:"), "and 7 more" in text) == (5, True)


def test_a_quiet_night_is_no_news_and_only_a_scheduled_one_calls_the_heartbeat(
    configure, mailbox, webhook, report_of, monkeypatch
):
    configure(mailbox.settings + 'when = "news"')
    monkeypatch.setenv("NIGHTBENCH_NOTIFY__HEARTBEAT_URL", f"{webhook.url}/beat")
    context, summary = report_of("quiet")
    notify(context, summary.but(trigger="manual"))
    assert webhook.calls == []
    notify(context, summary.but(trigger="scheduled"))
    assert (mailbox.messages, webhook.calls) == ([], [("/beat", b"")])


@pytest.mark.parametrize("status", [500, 302])
def test_a_retry_sends_only_what_was_not_sent(configure, mailbox, webhook, report_of, status):
    configure(mailbox.settings)
    context, summary = report_of("quiet")
    webhook.status = status
    with pytest.raises(NotDelivered, match=f"The webhook answered {status}") as raised:
        notify(context, summary)
    assert "secret-hook" not in str(raised.value)
    webhook.status = 200
    notify(context, summary)
    notify(context, summary)
    assert (len(mailbox.messages), len(webhook.calls)) == (1, 2)

    notify(context, summary.but(verdict="failed"))
    assert mailbox.messages[1]["Subject"].startswith("Corrected: ")


@pytest.mark.parametrize("kind", ["regressed", "failed"])
def test_names_and_error_bodies_stay_text(configure, mailbox, webhook, report_of, kind):
    configure(mailbox.settings)
    notify(*report_of(kind, HOSTILE))
    (mail,) = mailbox.messages
    assert (mail["Bcc"], mailbox.recipients) == (None, [["team@example.org"]])
    assert "<img src=x" in text_of(mail)
    assert "<img src=x" not in mail.get_body(["html"]).get_content()
    chat = json.loads(webhook.calls[0][1])["text"]
    assert ("&lt;!channel&gt;" in chat, "<" in chat, "@here" in chat) == (True, False, False)


def test_airflow_s_connection_logs_in_over_verified_tls(configure, report_of, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    configure('[notify]\nto = ["Team <team@example.org>"]')
    summary = report_of("quiet")[1]

    def check(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=given.password == b"mail-password")

    with servers.smtp_server(
        tls_context=tls, require_starttls=True, auth_required=True, authenticator=check
    ) as mailbox:
        extra = {"disable_ssl": True, "from_email": "bench@example.org"}
        connection = Connection("127.0.0.1", mailbox.port, None, "bench", "mail-password", extra)
        context = Context.open(connections={"smtp_default": connection}.get)
        with pytest.raises(NotDelivered, match="CERTIFICATE_VERIFY_FAILED"):
            notify(context, summary)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        notify(context, summary)
    assert (mailbox.messages[0]["From"], mailbox.recipients) == ("bench@example.org", [["team@example.org"]])


def test_a_failed_delivery_leaves_the_report_and_the_message_stored(configure, report_of, tmp_path):
    configure(f'[notify]\nto = "a@example.org"\nsmtp_host = "127.0.0.1"\nsmtp_port = {free_ports(1)[0]}')
    context, summary = report_of("regressed")
    with pytest.raises(NotDelivered, match="Connection refused"):
        notify(context, summary)
    folder = tmp_path / ".nightbench/store/reports" / summary.run
    assert (folder / "message.txt").read_text().endswith(message_of(context, summary).text())
    assert "data:image/png" in (folder / "message.html").read_text()


def test_a_night_with_no_report_says_so(configure, mailbox):
    configure(mailbox.settings)
    notify_of_no_report(Context.open(), "Airflow run x")
    assert mailbox.messages[0]["Subject"].endswith("failed: no report")


def mail_server(port=25, login=None, password=None, **extra):
    connection = Connection("127.0.0.1", port, None, login, password, {"disable_ssl": True, **extra})
    return MailServer.of(NotifySettings(to=["team@example.org"]), {"smtp_default": connection}.get)


def test_a_connection_may_skip_verification_log_in_with_a_token_or_have_no_password(monkeypatch):
    tls, logins = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)

    async def take_token(_handler, _server, arguments):
        logins.append(base64.b64decode(arguments[1]))
        return AuthResult(success=True)

    monkeypatch.setattr(servers.Mailbox, "auth_XOAUTH2", take_token, raising=False)
    with servers.smtp_server(tls_context=tls, require_starttls=True) as mailbox:
        oauth = {"auth_type": "oauth2", "access_token": "the-token", "from_email": "Bench <bench@example.org>"}
        for options in ({"login": "has-no-password"}, oauth):
            with mail_server(mailbox.port, ssl_context="none", **options).connected() as client:
                assert client.noop()[0] == 250
    assert logins == [b"user=bench@example.org\1auth=Bearer the-token\1\1"]


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"ssl_context": "lax"}, "ssl_context 'lax': give 'default' or 'none'"),
        ({"auth_type": "ntlm"}, "auth_type 'ntlm'"),
        ({"timeout": "soon"}, "timeout 'soon'"),
        ({"auth_type": "oauth2", "client_id": "a", "client_secret": "b"}, "needs an access_token.*client_id"),
    ],
)
def test_what_a_connection_asks_for_in_vain_is_refused_by_name(extra, cause):
    with pytest.raises(InputError, match=cause):
        mail_server(**extra)


def test_the_command_keeps_its_spaces(report_of):
    summary, command = report_of("regressed")[1], "nightbench compare x --only 'two  spaces'"
    summary = summary.but(findings=tuple(each.but(command=command) for each in summary.findings))
    assert f"Reproduce: {command}\n" in compose(summary, str).text()
