"""The config's JSON Schema, for editors. `toolq.schema.json` is this module's output."""

import json
from typing import Any

from toolq.config.model import ModelConfig
from toolq.config.root import Config
from toolq.config.webhook import Webhook


def json_schema() -> str:
    schema: dict[str, Any] = Config.model_json_schema()
    schema["properties"]["Model"] = ModelConfig.model_json_schema()
    schema["properties"]["Models"] = {
        "type": "object",
        "additionalProperties": {"$ref": "#/properties/Model"},
    }
    schema["$defs"]["ServiceConfig"]["properties"]["Webhook"] = Webhook.model_json_schema()
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | schema | {"title": "toolq.yaml"}, indent=2) + "\n"
