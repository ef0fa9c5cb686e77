import pytest
from hypothesis import settings

from tests.support.ledger import Ledger
from tests.support.meeting import Meeting
from tests.support.stack import Cluster, Stack, write_config
from toolq.testing import ScriptedModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of a folder share its stacks, so they stay in one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="session")
def stack(tmp_path_factory, model):
    """One stack for all tests that do it no harm."""
    folder = tmp_path_factory.mktemp("stack")
    quick = {"Timeout": 700}
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "ApiKey": "${MODEL_KEY}", "Name": model.name},
        pools={"narrow": {"Concurrency": 2, "MemoryMb": 256}},
        tools={
            "Calculator": {"MaxDigits": 5},
            "spin": quick,
            "spin_async": quick,
            "dawdle": quick,
            "dawdle_in_thread": quick,
            "narrow": {"Pool": "narrow"},
            "greet": {"Greeting": "Ahoy", "Token": "${GREET_TOKEN}"},
            "switched_off": {"Enabled": False},
        },
    )
    secrets = {"MODEL_KEY": "sk-secret-model-key", "GREET_TOKEN": "secret-greet-token"}
    with Stack(folder, flower=True, env=secrets) as stack:
        yield stack


@pytest.fixture
def cluster(tmp_path, stack, model):
    write_config(tmp_path)
    with Cluster(tmp_path, stack, env={"OPENAI_BASE_URL": model.base_url}) as cluster:
        cluster.toolq("migrate")
        yield cluster


@pytest.fixture
def meeting(tmp_path):
    meeting = Meeting(tmp_path)
    yield meeting
    meeting.open()


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path)
    yield ledger
    ledger.open()
