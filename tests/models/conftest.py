import pytest

from tests.support.processes import free_port
from tests.support.stack import Cluster, write_config
from toolq.config.profiles import PROFILES


@pytest.fixture(scope="package")
def many(tmp_path_factory, stack, model):
    """An orchestrator with many named models, all of which are the scripted one."""
    folder = tmp_path_factory.mktemp("many")
    models = {name: {"Profile": name} for name in PROFILES} | {
        "hasty": {"Retries": 0, "IdleTimeout": 300, "Timeout": 1500},
        "cramped": {"MaxHistoryChars": 500, "MaxResultChars": 1000},
        "primary": {"Name": "big", "Retries": 0, "Fallbacks": ["spare"]},
        "spare": {"Name": "small", "Api": "responses", "ApiKey": "the-spare-key"},
        "gone": {"BaseUrl": f"http://127.0.0.1:{free_port()}/v1", "Retries": 0},
    }
    models = {name: {"BaseUrl": model.base_url, **section} for name, section in models.items()}
    with Cluster(folder, stack) as cluster:
        write_config(folder, models=models, MaxRounds=3)
        cluster.toolq("migrate")
        cluster.worker()
        api = cluster.orchestrator()
        write_config(folder, models=models, RunTimeout=1500)
        api.hurried, api.another_hurried = cluster.orchestrator(), cluster.orchestrator
        yield api


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def ask(request, many):
    """Gives the completion, as the SDK itself puts it together from a stream."""

    def ask(script, model, **options):
        if not request.param:
            return many.chat(script, model=model, **options)
        options = {"model": model, "messages": script.messages, **options}
        with many.openai.chat.completions.stream(
            stream_options={"include_usage": True}, **options
        ) as events:
            return events.get_final_completion()

    return ask
