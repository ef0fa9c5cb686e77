from hypothesis import given
from hypothesis import strategies as st

from tool_plugins.knowledge_base.chunking import chunks_of
from tool_plugins.knowledge_base.records import Document, Page

MARKS = [" ", ". ", "。", "\n", "\n\n", "\n# ", "\n- ", "\n```\n", " | ", "\n[a]: ", "<!--", "👩‍💻"]
pieces = st.lists(st.tuples(st.sampled_from(MARKS), st.integers(1, 50)), max_size=20)


def text_of(pieces):
    """No Chinese character comes twice, so each can be traced."""
    characters = map(chr, range(0x4E00, 0x9FFF))
    return "".join(mark + "".join(next(characters) for _ in range(n)) for mark, n in pieces)


@given(pieces, st.booleans(), st.integers(100, 400))
def test_chunks_fit_and_lose_nothing(pieces, is_markdown, most_bytes):
    text = text_of(pieces)
    document = Document(source="any", pages=[Page(text=text)], is_markdown=is_markdown)
    chunks = [chunk.text for chunk in chunks_of(document, most_bytes)]
    assert all(chunk.strip() and chunk in text for chunk in chunks)
    assert all(len(chunk.encode()) <= most_bytes for chunk in chunks)
    assert set("".join(chunks)) >= set("".join(text.split()))


def test_a_heading_stays_with_its_section():
    sections = [f"# {title}\n\n{'Words. ' * 10}".strip() for title in ("Tea", "Coffee")]
    document = Document(source="any", pages=[Page(text="\n\n".join(sections))], is_markdown=True)
    assert [chunk.text for chunk in chunks_of(document, 100)] == sections
