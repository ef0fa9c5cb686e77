import pytest

from tests.support.stack import write_config
from toolq_cli.own_secrets import find_orchestrator_variables, find_own_secrets
from toolq_cli.site import Site
from workers.redaction import Redactor


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLQ_DATABASE_URL", "postgresql://app:postgres@127.0.0.1:5432/app")
    monkeypatch.setenv("TOOLQ_BROKER_URL", "redis://:long%2Fredis%2Fpassword-1@127.0.0.1/0")
    monkeypatch.setenv("MODEL_NAME", "a-model-with-a-long-name")
    write_config(
        tmp_path,
        model={"ApiKey": "literal-key-in-the-config", "Name": "${MODEL_NAME}"},
        models={
            "local": {"ApiKey": "ollama"},
            "shared": {"apikey": "${SHARED_KEY}"},
            "private": {"ApiKey": "${PRIVATE_KEY}"},
        },
        services={"shop": {"Webhook": {"Url": "http://127.0.0.1/", "Secret": "${HOOK_SECRET}"}}},
        tools={"draw": {"Env": {"KEY": "${SHARED_KEY}", "OTHER": "${OPENAI_API_KEY}"}}},
    )
    return Site(tmp_path / "toolq.yaml", tmp_path / ".toolq")


@pytest.mark.parametrize(
    "secret", ["literal-key-in-the-config", "long/redis/password-1", ":postgres@127.0.0.1:5432"]
)
def test_secret_is_redacted(site, secret):
    assert Redactor(find_own_secrets(site, []))(f"<{secret}>") == "<[redacted]>"


def test_short_password_and_other_settings_do_not_alter_a_result(site):
    text = "Run postgres and ollama with a-model-with-a-long-name."
    assert Redactor(find_own_secrets(site, []))(text) == text


def test_variable_that_a_tool_refers_to_is_not_withheld(site):
    expected = {"PRIVATE_KEY", "HOOK_SECRET", "TOOLQ_API_KEY", "TOOLQ_STACK_KEY"}
    assert find_orchestrator_variables(site.config_path) == expected
