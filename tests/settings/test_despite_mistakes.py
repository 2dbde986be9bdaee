"""What is left of faulty settings, to tell someone of the fault."""

import pytest

from nightbench.model.errors import InputError
from nightbench.settings import load_settings
from nightbench.settings.loading import is_sure_of_its_store, sound_settings

TO = 'to = "team@example.org"\n'


@pytest.mark.parametrize(
    ("text", "environ"),
    [
        (f'[notify]\n{TO}whn = "news"', {}),
        (f'[notify]\n{TO}when = "sometimes"', {}),
        (f'[notify]\n{TO}too = "other@example.org"', {}),
        ('[notify]\ntoo = "team@example.org"', {}),
        ('[notify]\nto = "team@example.org, nobody"', {}),
        (f"[notfy]\n{TO}", {}),
        (f"[notify]\n{TO}", {"NIGHTBENCH_NOTIFY_WHEN": "news"}),
    ],
)
def test_a_mistake_in_notify_leaves_its_recipients(configure, text, environ):
    configure(text)
    with pytest.raises(InputError):
        load_settings(environ)
    assert sound_settings(environ).notify.to == ("team@example.org",)
    assert is_sure_of_its_store(environ)


def test_the_value_of_a_misspelt_secret_stays_a_secret():
    environ = {"NIGHTBENCH_NOTIFY__SMTP_PASWORD": "a-very-secret-value"}
    with pytest.raises(InputError, match="did you mean 'smtp_password'") as raised:
        load_settings(environ)
    assert "a-very-secret-value" not in str(raised.value)
    assert sound_settings(environ).secrets() == {"a-very-secret-value"}


@pytest.mark.parametrize("text", ['stor = "elsewhere"', "store = 1", '[s3]\nendpiont = "x"'])
def test_a_mistake_may_hide_where_the_store_is(configure, text):
    configure(text)
    assert not is_sure_of_its_store({})
