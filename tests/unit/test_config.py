import json
from datetime import timedelta
from importlib.resources import files

import jsonschema_rs
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolq.config import ModelConfig, load_config
from toolq.config.json_schema import json_schema
from toolq.config.tools import Rate
from toolq.config.variables import expand
from toolq.errors import ConfigError

CHAIN = "ToolSystem: {Chains: {c: {Description: d, Steps: [%s]}}}"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "toolq.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "toolq.yaml")

    return load


@pytest.mark.parametrize(
    "text", ["", "# Nothing yet.\n", "Model:\nPools:\nToolSystem:\n  Tools:\n"]
)
def test_a_blank_config_has_the_defaults(load, text):
    config = load(text)
    assert list(config.pools) == ["default"]
    assert config.tool_system.max_tools_per_request == 25
    assert config.tool_system.tool_execution_timeout == timedelta(seconds=30)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_letter_case_a_bom_and_crlf_change_nothing(load, encoding):
    config = load("toolsystem:\r\n  TOOLS:\r\n    Lookup: {timeout: 2000}\r\n".encode(encoding))
    assert config.policy("lookup", ()).timeout == timedelta(seconds=2)


def test_a_tools_settings_stay_as_they_were_typed(load, monkeypatch):
    monkeypatch.setenv("KEY", "a: ${b} #c")
    config = load("ToolSystem: {Tools: {Alias: {Id: 0017, Safe: off, Keys: ['${KEY}']}}}")
    assert expand(config.policy("t", ["Alias"]).typed_settings) == {
        "Id": "0017",
        "Safe": "off",
        "Keys": ["a: ${b} #c"],
    }


def test_paths_are_relative_to_the_file(load, tmp_path):
    (tmp_path / "mine").mkdir()
    assert load("ToolSystem: {PluginDirs: [mine]}").plugin_dirs() == [tmp_path / "mine"]
    with pytest.raises(ConfigError, match=r"no such folder.*yours"):
        load("ToolSystem: {PluginDirs: [yours]}").plugin_dirs()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ToolSystem: {MaxToolPerRequest: 5}", "ToolSystem.MaxToolPerRequest: unknown key"),
        ("ToolSystem: {MaxToolsPerRequest: 1001}", "less than or equal to 1000"),
        ("ToolSystem: {ToolExecutionTimeout: 30}", "greater than or equal to 1000"),
        ("ToolSystem: {Tools: {t: {Timeout: 2s}}}", "Tools.t.Timeout"),
        ("ToolSystem: {Tools: {t: {Pool: gpu}}}", "no pool 'gpu'"),
        ("ToolSystem: {MaxToolsPerRequest: '${UNSET_NAME}'}", "UNSET_NAME is not set"),
        ("Pools: {}\nPools: {}", "line 2: Pools: is set twice"),
        (
            "ToolSystem:\n  Permissions:\n    BlockedUser: [1]",
            "line 3: ToolSystem.Permissions.BlockedUser: unknown key (did you mean BlockedUsers?)",
        ),
        ("ToolSystem:\n  BlockedUsers: [1]", "it belongs under ToolSystem.Permissions"),
        ("ToolSystem: {Permissions: {BlockedUsers: 1}}", "must be a list"),
        ("ToolSystem: {Permissions: {BlockedUsers: [1，2]}}", "one id per entry"),
        ("ToolSystem: {Permissions: {BlockedUsers: [“1”]}}", "plain quotes"),
        ("Tools:\n  t:\n    MaxCallsPerDay:\n", "line 3: Tools.t.MaxCallsPerDay: has no value"),
        ("Tools: {t: {RateLimit: 10}}", "10/second"),
        ("Tools: {t: {RateLimit: 10/100ms}}", "10/second"),
        ("Tools: {t: {Timeout: 1}}\nToolSystem: {Tools: {T: {Timeout: 2}}}", "with two values"),
        ("ToolSystem: {QuotaTimeZone: Mars/Olympus}", "QuotaTimeZone"),
        ("ToolSystem: {MaxToolsPerRequest: '${N:-3}'}", "${NAME}"),
        ("ToolSystem:\n\tEnabled: true", "line 2: indent with spaces"),
        ("Pools: {}\n---\nTools: {}", "second document"),
        ("Model:\n  Name:\u00a0m\n  Api: chat", "no-break space"),
        ("Pools: {a: {Concurrency:hunter2}}", "Concurrency:…"),
        ("ToolSystem:\n  Permissions:\n    BlockedUsers:\n    - 1\n      - 2", "one id per entry"),
        (CHAIN % "{Tool: a, Pick: {x: input.wrod}}", "nothing is called input.wrod"),
        (CHAIN % "{Tool: a, Arguments: {x: '${UNSET_NAME}'}}", "UNSET_NAME is not set"),
        ("- a list", "must be a mapping"),
        ("Pools: &loop {a: *loop}", "contains itself"),
        (CHAIN % "{Tool: a, Pick: {x: 'input.['}}", "not a JMESPath expression"),
        (CHAIN % "{Tool: a, Pick: {x: 'lenght(input)'}}", "no function lenght"),
        (CHAIN % "{Tool: a, Pick: {x: 'previous.y'}}", "nothing is called previous here"),
        (CHAIN % "{Tool: c}", "a chain can't be a step"),
        (CHAIN % "{Tool: a}" + "\nTools: {c: {MaxCallsPerDay: 1}}", "takes only permissions"),
        ("Pools: {}\npools: {}", "Pools is set twice"),
        ("Model:\n  ApiKey: 'hunter2\n", "line 3"),
        (b"Model: \xff", "not plain text"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, words):
    with pytest.raises(ConfigError) as caught:
        load(text)
    assert words in str(caught.value) and "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("section", "environment", "expected"),
    [
        ({}, {}, None),
        ({}, {"OPENAI_API_KEY": "k"}, ("https://api.openai.com/v1", "k")),
        ({}, {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1/"}, ("http://127.0.0.1:1/v1", None)),
        (
            {"BaseUrl": "http://127.0.0.1:2/v1"},
            {"OPENAI_API_KEY": "k"},
            ("http://127.0.0.1:2/v1", None),
        ),
    ],
)
def test_the_environments_key_goes_only_to_the_environments_server(
    monkeypatch, section, environment, expected
):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, environment.get(name, ""))
    model = ModelConfig.model_validate(section)
    assert ((model.url, model.key) if model.is_usable else None) == expected


def test_unquoted_ids_stay_as_they_were_typed(load):
    config = load("ToolSystem: {Permissions: {BlockedUsers: [123456789, 0017, 1e3, no, 1_0]}}")
    assert config.tool_system.permissions.blocked_users == {"123456789", "0017", "1e3", "no", "1_0"}


def test_a_tools_policy_may_be_spread_over_its_three_places_and_use_anchors(load):
    config = load(
        """
        Tools:
          other: &usual {Timeout: 5000, Retries: 1}
          Lookup: {<<: *usual, Retries: 2}
        ToolSystem:
          Tools: {lookup: {MaxCallsPerDay: 9}}
          CustomTools: [{Name: LOOKUP, Path: lookup.js, RequireAdmin: yes}]
        """
    )
    policy = config.policy("lookup")
    assert (
        policy.timeout.seconds,
        policy.retries,
        policy.max_calls_per_day,
        policy.require_admin,
    ) == (5, 2, 9, True)


@pytest.mark.parametrize(
    ("text", "calls", "seconds"),
    [
        ("10/second", 10, 1),
        ("100 / Minute", 100, 60),
        ("5/10s", 5, 10),
        ("2 per 3 hours", 2, 10_800),
        ("1/d", 1, 86_400),
    ],
)
def test_rates(text, calls, seconds):
    assert Rate.parse(text) == Rate(calls, timedelta(seconds=seconds))


def test_all_mistakes_are_reported_at_once_in_the_files_order(load):
    with pytest.raises(ConfigError) as caught:
        load("Tools:\n  a: {Pool: gpu}\n  b: {Timeout: x}\nPols: {}\nTools: {}\n")
    places = [line.split(", ", 1)[1].rsplit(": ", 1)[0] for line in str(caught.value).splitlines()]
    assert [place[:6] for place in places] == ["line 2", "line 3", "line 4", "line 5"]


KEYS = st.sampled_from(
    [
        "ToolSystem",
        "Tools",
        "Pools",
        "Chains",
        "Steps",
        "CustomTools",
        "Permissions",
        "Timeout",
        "Name",
        "Path",
        "t",
        "",
    ]
)
TREES = st.recursive(
    st.none() | st.sampled_from(["1", "x", "${UNSET}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(TREES)
def test_any_yaml_loads_or_is_refused_with_a_line(load, tree):
    try:
        assert "default" in load(yaml.safe_dump(tree)).pools
    except ConfigError as error:
        assert all("toolq.yaml" in line for line in str(error).splitlines())


def test_the_shipped_json_schema_is_current_and_tells_right_from_wrong():
    shipped = files("toolq.config").joinpath("toolq.schema.json").read_text()
    assert shipped == json_schema(), "run: toolq check --schema > toolq/config/toolq.schema.json"
    validator = jsonschema_rs.validator_for(json.loads(shipped))
    tool = {"Timeout": 2000, "RateLimit": "1/s", "AllowedUsers": [42, "ann"], "Provider": "any"}
    assert validator.is_valid({"Model": {"Name": "m"}, "ToolSystem": {"Tools": {"t": tool}}})
    assert not validator.is_valid({"ToolSystem": {"MaxToolsPerRequest": 0}})
    assert not validator.is_valid({"Model": {"Nmae": "m"}})


def test_letter_case_changes_nothing_in_the_names_of_pools_and_zones(load):
    config = load(
        "Pools: {Images: }\nTools: {t: {Pool: IMAGES}}\nToolSystem: {QuotaTimeZone: asia/shanghai}"
    )
    assert config.policy("t").pool in config.pools
    assert config.tool_system.quota_time_zone.key == "Asia/Shanghai"


def test_a_standard_section_reaches_a_users_own_tool_of_the_standard_name(load):
    config = load("Tools: {ImageGeneration: {MaxGenerationsPerDay: 1}}")
    assert config.policy("generate_image").max_generations_per_day == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Services: {Shop: {Tools: [a]}, shop: }", "Services: shop is set twice"),
        ("Pools: {Jail: {Sandbox: {}}, jail: }", "Pools: jail is set twice"),
        ("Prices: {M: &p {Input: 1, Output: 1}, m: *p}", "Prices: m is set twice"),
        ("Services: {'shop ': {Tools: [a]}}", "a service's name is 1 to 64"),
        ("Services: {'shop*': {Tools: [a]}}", "a service's name is 1 to 64"),
    ],
)
def test_a_section_that_could_never_apply_is_an_error(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)
