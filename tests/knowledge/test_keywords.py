import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.knowledge.samples import add, sources
from tests.support.api import sql
from tool_plugins.knowledge_base.words import words_to_index, words_to_seek

DOCUMENTS = {
    "退货": "商品签收后七天内可以无理由退\n货，运费由买家承担。",
    "茶叶": "绿茶应当密封、避光，放在冰箱里保存。型号GT200适用。",
    "shipping": "Orders are shipped within two days. The café ships on Mondays.",
    "refunds": "Orders can be refunded for a week.",
}
chinese = st.text("绿茶叶保存退货运费𠮷", max_size=8)


@pytest.fixture
def library(open_library):
    return open_library(Type="keyword")


async def test_it_finds_chinese_and_english(library):
    for source, text in DOCUMENTS.items():
        await add(library, source, text)
    expected = {
        "请问怎么退货？": ["退货"],
        "茶": ["茶叶"],
        "ｇｔ２００": ["茶叶"],
        "CAFE\u0301": ["shipping"],
        "refunding my order": ["refunds", "shipping"],
        "the weather": [],
        "明天下雨吗": [],
        "'); -- & | !%_\\\x00": [],
    }
    assert {query: await sources(library, query) for query in expected} == expected


async def test_a_rare_word_outweighs_a_common_one(library):
    await add(library, "common", *["tea tea tea"] * 2100)
    await add(library, "rare", "oolong")
    await add(library, "both", "oolong tea")
    assert await sources(library, "oolong tea") == ["both", "rare"]
    assert await sources(library, "tea") == ["common"] * 5


async def test_replacing_and_removing_keep_the_counts_true(library, role, section):
    await add(library, "kept", "black tea", "...")
    await add(library, "edited", "green tea")
    await add(library, "edited", "black coffee")
    await add(library, "gone", "tea and milk")
    await library.remove(["gone"])
    query = "SELECT term, chunks FROM kb_frequencies WHERE collection = $1"
    counts = {row["term"]: row["chunks"] for row in sql(role, query, section["Collection"])}
    assert counts == {"black": 2, "tea": 1, "coffe": 1}
    assert await sources(library, "green milk") == []


@given(chinese, chinese.filter(bool), chinese)
def test_any_piece_of_chinese_text_finds_it(before, piece, after):
    assert set() < set(words_to_seek(piece)) <= set(words_to_index(before + piece + after))
