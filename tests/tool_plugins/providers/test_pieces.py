import pytest
from hypothesis import given
from hypothesis import strategies as st

from tool_plugins.translate.pieces import batches_of, spans_of, spliced

texts = st.text(st.sampled_from('ab茶😀.,"。，” \t\u3000\n\r\x85\u2028') | st.characters())
limits = st.integers(1, 12)


@given(texts, limits)
def test_pieces_are_short_single_lines_and_hold_all_that_is_not_blank(text, longest):
    pieces = [text[span] for span in spans_of(text, longest)]
    assert all(piece.strip().splitlines() == [piece] and len(piece) <= longest for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@given(texts, limits)
def test_pieces_that_are_left_as_they_are_give_the_text_back(text, longest):
    spans = list(spans_of(text, longest))
    assert spliced(text, spans, [text[span] for span in spans], joint="") == text


@given(texts)
def test_a_line_that_fits_is_not_cut(text):
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    longest = max(map(len, lines), default=1)
    assert [text[span] for span in spans_of(text, longest)] == lines


@given(st.lists(st.text("ab", min_size=1, max_size=8)), st.integers(1, 4), st.integers(8, 20))
def test_batches_keep_the_order_and_both_limits(pieces, most, longest):
    batches = list(batches_of(pieces, most=most, longest=longest))
    assert [piece for batch in batches for piece in batch] == pieces
    assert all(0 < len(batch) <= most and len("\n".join(batch)) <= longest for batch in batches)


@pytest.mark.parametrize(
    "pieces",
    [
        ['He said "Go."', "We, too, went."],
        ["他说：“走吧。”", "我们，也都走了很远很远。"],
        ["Pi is 3.14,", "or so they say"],
        ["one two three", "four"],
    ],
)
def test_a_cut_falls_after_a_sentence_or_else_a_clause_or_else_a_word(pieces):
    text = (" " if pieces[0].isascii() else "").join(pieces)
    assert [text[span] for span in spans_of(text, 17)] == pieces
