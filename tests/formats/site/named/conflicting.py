import yaml

from toolq import tool


@tool
def yaml_version() -> str:
    return yaml.VERSION
