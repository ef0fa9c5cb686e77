def plain_function() -> str:
    return ""
