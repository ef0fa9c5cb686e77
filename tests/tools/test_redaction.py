import json
import logging
from unittest.mock import Mock
from urllib.parse import quote, quote_plus

import pytest

from workers.hosts import output
from workers.redaction import Redactor

SECRET = "pä\\ss \"wo'rd/1"


@pytest.mark.parametrize("written", [str, repr, json.dumps, quote, quote_plus])
def test_a_secret_is_found_however_it_is_written(written):
    redact = Redactor([SECRET])
    assert redact(written(SECRET)).strip("'\"") == "[redacted]"
    document = json.dumps({"said": written(SECRET)}, ensure_ascii=False)
    assert json.loads(redact.within(document))["said"].strip("'\"") == "[redacted]"


def test_json_stays_valid_where_a_secret_is_a_number():
    assert json.loads(Redactor(["123456"]).within('{"pin": 123456}')) == {"pin": "[redacted]"}


def test_the_start_of_a_secret_at_a_cut_is_redacted():
    redact = Redactor(["0123456789abcdef"])
    assert redact.up_to_a_cut("refused: 0123456789abcde") == "refused: [redacted]"
    assert redact.up_to_a_cut("line 0") == "line 0"


async def test_the_rest_of_a_dropped_line_is_dropped_too(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(output, "time", Mock(monotonic=Mock(side_effect=[1, 2])))
    printed = output.Output("plugin.py", Redactor(["top-secret-value"]), {}.get)
    printed.connection_made(Mock())
    printed.data_received(b"flood\n" * 500 + b"top-")
    printed.data_received(b"secret-value\nnext\n")
    assert caplog.messages[-1] == "plugin.py: next" and "secret" not in caplog.text
