from textwrap import dedent


def text_upper(text: str):
    return _clean(text).upper()


async def text_lower(text: str):
    return _clean(text).lower()


def text_erase(text: str):
    return ""


def main():
    print(text_upper("a"))


def _clean(text):
    return dedent(text)
