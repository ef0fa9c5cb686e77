"""Each permission case, through every way of listing and of calling."""

import json
from dataclasses import dataclass

import openai
import pytest

from tests.support.api import Api
from tests.support.ledger import write_ledger_config
from tests.support.stack import Cluster
from toolq.testing import Turn

TOOLS = {
    "open": None,
    "admins": {"AdminOnly": True},
    "required": {"RequireAdmin": True},
    "listed": {"AllowedUsers": ["ann", "bob"], "AllowedGroups": ["staff"], "BlockedUsers": ["bob"]},
    "nested": {"Permissions": {"AllowedGroups": ["staff"], "BlockedGroups": ["guests"]}},
    "no_guests": {"BlockedGroups": ["guests"]},
    "approved": {"RequireApproval": True},
}
EVERYWHERE = {
    "usual": {
        "Admins": ["root", "mallory"],
        "BlockedUsers": ["mallory"],
        "BlockedGroups": ["spam"],
    },
    "members": {"AllowedUsers": ["ann"], "AllowedGroups": ["staff"], "BlockedUsers": ["bob"]},
    "admins": {"Admins": ["root"], "AdminOnly": True},
}
SERVICES = {"trusted": {"NamesAdmins": True}, "narrow": {"Tools": ["op*", "via_*"]}}


@dataclass
class Case:
    tool: str
    allowed: bool
    user: str | None = None
    group: str | None = None
    service: str = "default"
    everywhere: str = "usual"

    def __str__(self):
        return "-".join(str(value) for value in vars(self).values())

    @property
    def headers(self):
        named = {"X-Toolq-User": self.user, "X-Toolq-Group": self.group}
        return {name: value for name, value in named.items() if value}


CASES = [
    Case("open", True),
    Case("open", False, "mallory"),
    Case("open", False, "ann", "spam"),
    Case("admins", True, "root"),
    Case("admins", False, "ann"),
    Case("admins", False),
    Case("admins", False, "mallory"),
    Case("admins", False, "root", service="plain"),
    Case("admins", True, "root", service="trusted"),
    Case("required", True, "root"),
    Case("required", False, "ann"),
    Case("listed", True, "ann"),
    Case("listed", True, "cy", "staff"),
    Case("listed", False, "cy", "other"),
    Case("listed", False, "bob", "staff"),
    Case("listed", False, "root"),
    Case("listed", False),
    Case("nested", True, group="staff"),
    Case("nested", False, "ann"),
    Case("no_guests", True),
    Case("no_guests", False, "root", "guests"),
    Case("approved", False, "root"),
    Case("open", True, service="narrow"),
    Case("no_guests", False, service="narrow"),
    Case("open", False, "evicted"),
    Case("open", True, "evicted", service="plain"),
    Case("open", False, group="evicted"),
    Case("open", False, service="evicted"),
    Case("open", True, "curbed"),
    Case("no_guests", False, "curbed"),
    Case("open", True, "ann", everywhere="members"),
    Case("open", True, group="staff", everywhere="members"),
    Case("open", False, "bob", "staff", everywhere="members"),
    Case("open", False, everywhere="members"),
    Case("admins", False, "ann", everywhere="members"),
    Case("open", True, "root", everywhere="admins"),
    Case("open", False, "ann", everywhere="admins"),
]


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, stack, model):
    """Orchestrators with each of the global rules, and one more with no model, on one worker."""
    folder = tmp_path_factory.mktemp("permissions")
    chains = {f"via_{tool}": {"Description": "d", "Steps": [{"Tool": tool}]} for tool in TOOLS}
    with Cluster(folder, stack) as cluster:
        cluster.toolq("migrate")
        keys = {
            name: cluster.toolq("keys", "create", name).stdout.strip()
            for name in (*SERVICES, "plain", "evicted")
        }
        apis = {}
        for name, rules in EVERYWHERE.items():
            write_ledger_config(folder, TOOLS, Permissions=rules, Chains=chains, services=SERVICES)
            if not apis:
                cluster.worker()
            apis[name, True] = cluster.orchestrator(env={"OPENAI_BASE_URL": model.base_url})
            apis[name, False] = cluster.orchestrator()
        blocks = [
            {"user": "evicted"},
            {"group": "evicted"},
            {"service": "evicted"},
            {"user": "curbed", "tool": "no_guests"},
        ]
        for api in apis.values():
            for block in blocks:
                api.http.put("/v1/limits", json={**block, "blocked": True}).raise_for_status()

        def api_for(case, with_model=True):
            api = apis[case.everywhere, with_model]
            port = api.url.rpartition(":")[2]
            return Api(port, api.database, keys[case.service]) if case.service in keys else api

        yield api_for


def ran(result):
    outcome = json.loads(result)
    assert "call" in outcome or outcome["error"]["code"] == "forbidden", outcome
    return "call" in outcome


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_way_gives_the_same_verdict(deployment, model, case):
    api, tool, chain = deployment(case), case.tool, f"via_{case.tool}"

    def chat(script, **options):
        api.chat(script, extra_headers=case.headers, **options)
        return script

    def is_chosen(choice):
        try:
            return ran(*chat(model.script(Turn(calls=[(tool, {})])), tool_choice=choice).results)
        except openai.PermissionDeniedError:
            return False

    def directly(name):
        reply = api.post_call(name, headers=case.headers)
        assert reply.status_code in (200, 403)
        return reply.status_code == 200

    listed = [
        entry["name"] for entry in api.http.get("/v1/tools", headers=case.headers).json()["data"]
    ]
    named = {"type": "function", "function": {"name": tool}}
    modelless = deployment(case, with_model=False).openai.chat.completions.create(
        model="none", messages=[{"role": "user", "content": f"/{tool}"}], extra_headers=case.headers
    )
    verdicts = {
        "listed": tool in listed,
        "listed in a chain": chain in listed,
        "called directly": directly(tool),
        "called directly in a chain": directly(chain),
        "forced": is_chosen(named),
        "among the allowed": is_chosen(
            {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [named]}}
        ),
        "run by a message with no model": ran(modelless.choices[0].message.content),
    }
    script = model.script(Turn(calls=[(tool, {}), (chain, {})]))
    if "evicted" in (case.user, case.group, case.service) and not case.allowed:
        with pytest.raises(openai.PermissionDeniedError):  # That block covers model calls too.
            chat(script)
        assert not script.requests
    else:
        called = chat(script)
        offered = [entry["function"]["name"] for entry in called.requests[0].get("tools", ())]
        commanded = chat(model.script(question=f"/{tool} {case}")).requests[0]
        verdicts |= {
            "offered": tool in offered,
            "called by the model": ran(called.results[0]),
            "called by the model in a chain": ran(called.results[1]),
            "forced by a message": commanded.get("tool_choice") == named,
        }
    assert verdicts == dict.fromkeys(verdicts, case.allowed)
