import pytest

from tests.knowledge.samples import pdf
from toolq.errors import ToolqError
from toolq_cli.knowledge.documents import Unreadable, read_document
from toolq_cli.knowledge.sources import source_name, sources_meant

TEXT = "绿茶\ncafé"


@pytest.fixture
def read(tmp_path):
    def read(name, data, encoding=None):
        (tmp_path / name).write_bytes(data)
        return [page.text.strip() for page in read_document(tmp_path / name, name, encoding).pages]

    return read


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (TEXT.encode(), None),
        (TEXT.encode("utf-8-sig"), None),
        (TEXT.encode("utf-16"), None),
        (TEXT.replace("\n", "\r\n").encode(), None),
        (TEXT.replace("\n", "\r").encode(), None),
        (TEXT.encode("gb18030"), "GB2312"),
        (TEXT.encode("utf-8-sig"), "gb18030"),
    ],
)
def test_text_is_the_same_however_it_is_saved(read, data, encoding):
    assert read("NOTES.TXT", data, encoding) == [TEXT]


def test_html_gives_what_a_reader_sees_in_the_encoding_that_it_declares(read):
    page = """<meta charset=gb2312><style>p {}</style><script>run()</script><!-- unseen -->
        <h1>绿茶</h1><p>Tea &amp; <a href=/cake>cake</a><p hidden>Unseen<p>snake_case
        <table><tr><th>Size<th>Price<tr><td>1<td>2</table>"""
    assert read("page.html", page.encode("gbk")) == [
        "# 绿茶\n\nTea & cake\n\nsnake_case\n\n| Size | Price |\n| --- | --- |\n| 1 | 2 |"
    ]


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("a.html", "<header>Tea</header><main>Cake</main>", "Tea\n\nCake"),
        ("a.html", "10<sup>3</sup> 绿<b>茶</b>", "10^3^ 绿茶"),
        ("a.html", "<meta charset=utf-16>Tea", "Tea"),
        ("a.md", "![Chart](data:image/png;base64,iVBORw0K+/==) Tea", "![Chart]() Tea"),
    ],
)
def test_markup_neither_joins_nor_garbles_words(read, name, data, text):
    assert read(name, data.encode()) == [text]


def test_a_pdf_is_read_page_by_page(read):
    assert read("book.pdf", pdf("Tea", "", "绿茶保存")) == ["Tea", "", "绿茶保存"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("legacy.txt", "tea\n绿茶".encode("gbk"), "line 2 isn't valid utf-8: .* --encoding"),
        ("unmarked.txt", "tea".encode("utf-16-le"), "binary data"),
        ("blank.md", b" \n", "no text"),
        ("app.html", b"<script>render()</script>", "no text"),
        ("odd.html", b"<meta charset=klingon>tea", "klingon is unknown"),
        ("deep.html", b"<div>" * 1500 + b"tea", "nested too deeply"),
        ("scan.pdf", pdf(""), "OCR"),
        ("fake.pdf", b"tea", "no PDF"),
        ("letter.docx", b"PK", "must end in"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cant_be_read_is_refused_with_the_cause(read, name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(name, data)


def test_a_file_has_one_name_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path / "docs")
    assert source_name(tmp_path / "docs/../docs/a.md", tmp_path) == "docs/a.md"
    assert source_name(tmp_path / "a.md", tmp_path / "docs") == str(tmp_path / "a.md")

    known = ["docs/a.md", "docs/b.md", "docs2/a.md"]
    assert sources_meant(["a.md", "docs2/a.md"], known, tmp_path) == ["docs/a.md", "docs2/a.md"]
    assert sources_meant(["."], known, tmp_path) == ["docs/a.md", "docs/b.md"]
    for wrong in ("c.md", ""):
        with pytest.raises(ToolqError, match="no source"):
            sources_meant(["a.md", wrong], known, tmp_path)
