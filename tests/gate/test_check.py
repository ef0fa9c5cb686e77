import textwrap

from tests.support.processes import toolq
from tests.support.stack import PLUGINS, write_config


def check(folder, text, **env):
    (folder / "toolq.yaml").write_text(textwrap.dedent(text).lstrip("\n"))
    return toolq("check", cwd=folder, env=env, check=False)


def test_check_reports_every_problem_with_its_place_and_no_secret(tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/oops.py").write_text("import no_such_module")
    done = check(
        tmp_path,
        f"""
        Model: {{ApiKey: hunter2-typed, Nmae: m}}
        ToolSystem:
          PluginDirs: [{PLUGINS}, broken]
          MaxToolPerRequest: 5
          Tools:
            calculater: {{MaxCallsPerDay: 1}}
            add:
              MaxCallPerDay: 1
              Retries: 1
            greet:
              Token: ${{SET}}
              Greeting: ${{UNSET}}
              Timeout: hunter2-misplaced
            calculator: {{MaxDigits: 0}}
          Chains:
            c: {{Description: d, Steps: [{{Tool: ecko}}, {{Tool: echo, Pick: {{txt: input}}}}]}}
        """,
        SET="hunter2-from-the-environment",
    )
    expected = [
        "line 4: ToolSystem.MaxToolPerRequest: unknown key (did you mean MaxToolsPerRequest?)",
        "line 6: ToolSystem.Tools.calculater: no plugin has such a tool (did you mean calculator?)",
        "line 8: ToolSystem.Tools.add.MaxCallPerDay: unknown key (did you mean MaxCallsPerDay?)",
        "line 9: ToolSystem.Tools.add.Retries: needs Idempotent: true",
        "line 12: ToolSystem.Tools.greet.Greeting: the environment variable UNSET is not set",
        "line 13: ToolSystem.Tools.greet.Timeout: Input should be a valid integer",
        "line 14: ToolSystem.Tools.calculator: MaxDigits: Input should be greater",
        "line 16: ToolSystem.Chains.c.Steps.0.Tool: no pool serves such a tool (did you mean echo",
        "line 16: ToolSystem.Chains.c.Steps.1: echo has no parameter txt (did you mean text?)",
        "line 1: Model.Nmae: unknown key (did you mean Name?)",
        "oops.py: ModuleNotFoundError",
    ]
    for line, words in zip(done.stdout.splitlines(), expected, strict=True):
        assert words in line
    assert (done.returncode, done.stderr) == (1, "Error: 11 problems\n")
    assert "hunter2" not in done.stdout


def test_what_works_but_may_not_be_meant_is_only_a_note(tmp_path):
    done = check(
        tmp_path,
        """
        Tools:
          Calculator: {Timeout: 86400000}
        Models:
          fast: {BaseUrl: "http://127.0.0.1:1/v1", Name: llama-3}
        Prices: {fast: &price {Input: 1, Output: 1}, lama-3: *price, LLAMA-3: *price}
        """,
    )
    assert done.returncode == 0
    assert (
        "line 2: Tools.Calculator.Timeout: 86400 s is longer than ToolSystem.DrainTimeout"
        in done.stdout
    )
    assert done.stdout.count("no model is sent under this name (did you mean llama-3?)") == 2
    assert done.stdout.endswith("No problems. Tools: calculator, get_current_time\n")


def test_an_orchestrator_withholds_a_tool_whose_section_has_a_typo(cluster):
    cluster.worker()
    write_config(cluster.folder, tools={"add": {"MaxCallsPerDya": 0}})
    api = cluster.orchestrator()
    assert api.post_call("add", {"a": 1}).status_code == 404 and api.result("echo", text="x") == "x"
    assert "MaxCallsPerDya: unknown key (did you mean MaxCallsPerDay?)" in api.daemon.output
