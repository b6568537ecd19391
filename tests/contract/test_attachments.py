"""Every kind of file reaches the model, through each platform's own way of passing files."""

import base64
from io import BytesIO

import docx
from PIL import Image

from tests.documents.files import ole, paragraph, pdf, picture, saved, workbook


async def test_each_kind_of_file_is_read_or_named_with_its_cause(chat, model, topic):
    model.on(topic, "A teal square.", "No figures.", "All read.")
    letter = docx.Document()
    letter.add_paragraph("휴가 규정")
    files = [
        ("photo.png", picture((4096, 3072))),
        ("rules.PDF", pdf(paragraph("Book early."))),
        ("letter.docx", saved(letter.save)),
        ("staff.xlsx", workbook([["Name", "Days"], ["Ana", 15]])),
        ("old.csv", "이름;연차\n김철수;20\n".encode("cp949")),
        ("job.py", b"def run():\n    pass\n"),
        ("long.csv", b"Key,Value\n" + b"key,1\n" * 10_000),
        ("pay.xlsx", ole("EncryptionInfo", "EncryptedPackage")),
    ]

    thread = await chat.ask(f"Read these. {topic}", by=topic, direct=True, files=files)

    await chat.says(thread, "All read.")
    # The profile has a site, so the picture is described by a request of its own.
    aside, _, request = model.asked(topic)
    sent = base64.b64decode(aside.items[0]["content"][1]["image_url"].partition(",")[2])
    assert Image.open(BytesIO(sent)).size == (2048, 1536)
    texts = (
        "A teal square.",
        "Book early.",
        "휴가 규정",
        "Ana | 15",
        "김철수 | 20",
        "def run():",
    )
    assert [text for text in texts if text not in request.text] == []
    assert "of 10,000 rows" in chat.text(thread)
    assert "encrypted with a password" in chat.text(thread)
