def repeat(params):
    if params["times"] < 1:
        return {"success": False, "message": "Once at least."}
    return {"success": True, "data": params["word"] * params["times"], "message": "Repeated."}


async def mirror(params):
    return params


tool_definition = {
    "name": "PyRepeat",
    "description": "Repeats a word.",
    "parameters": {
        "word": {"type": "string", "description": "What to repeat."},
        "times": {"type": "number", "description": "How often.", "default": 2},
    },
    "execute": repeat,
}
tool_definitions = [
    {
        "name": "keywords_as_names",
        "parameters": {"type": {"type": "string"}, "properties": {"type": "object", "default": {}}},
        "execute": mirror,
    },
    {
        "name": "untyped_schema",
        "parameters": {"properties": {"city": {"type": "string"}}, "required": ["city"]},
        "execute": mirror,
    },
]
