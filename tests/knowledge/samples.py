"""Small documents for the tests."""

from tool_plugins.knowledge_base.records import Document, Page


async def add(library, source, *pages):
    numbered = [Page(text=text, number=number) for number, text in enumerate(pages, start=1)]
    await library.add(source, library.split(Document(source=source, pages=numbered)))


async def sources(library, query):
    return [hit.source for hit in (await library.search(query)).hits]


def pdf(*pages):
    """One line on each page, in a Chinese font that every reader knows and no file embeds."""
    font = (
        "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts"
        "[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>"
    )
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for text in pages:
        drawing = f"BT /F 12 Tf 72 720 Td <{text.encode('utf-16-be').hex()}> Tj ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F {font}>>>>>>",
            f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n".encode()
