"""Mail is read as a mail program shows it, with its attachments."""

from email.message import EmailMessage
from email.mime.text import MIMEText

import pytest

from bot.documents.extract import extract
from tests.documents.files import lines, ole, paragraph, pdf, picture, workbook


def mail(subject="휴가 신청", body="Please approve."):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Zoë <zoe@example.com>"
    message.set_content(body, cte="base64")
    return message


def test_headers_and_bodies_are_decoded_and_a_picture_is_only_named():
    message = mail(body="See the other version.")
    message.add_alternative("<p>Café at <b>9</b>", subtype="html", cte="quoted-printable")
    message.get_body(["html"]).add_related(
        picture(), "image", "png", filename="logo.png", disposition="inline", cid="<logo>"
    )
    assert lines("a.EML", message.as_bytes()) == [
        "Subject: 휴가 신청",
        "From: Zoë <zoe@example.com>",
        "Café at 9",
        "[Picture logo.png]",
    ]


def test_a_photo_that_is_called_inline_is_an_attachment_too():
    message = mail()
    message.add_attachment(picture(), "image", "png", filename="receipt.png", disposition="inline")
    read = extract("a.eml", message.as_bytes(), 1000)
    assert ("## Attachment receipt.png" in read.text, read.omitted) == (True, {"attachments": 1})


def test_attachments_are_read_and_those_that_cannot_be_are_counted():
    message = mail()
    for name, data in {
        "rules.pdf": pdf(paragraph("Book early.")),
        "연차.xlsx": workbook([["Name", "Days"], ["Ana", 15]]),
        "pay.xlsx": ole("EncryptedPackage"),
    }.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    message.add_attachment(mail("Earlier", "Forwarded words."))
    result = extract("a.eml", message.as_bytes(), 10_000)
    assert result.text.split("\n")[2:] == [
        "Please approve.",
        *("## Attachment rules.pdf", "[Page 1]", "Book early."),
        *("## Attachment 연차.xlsx", "## Staff", "Name | Days", "Ana | 15"),
        *("## Attachment pay.xlsx", "(Not read: encrypted.)"),
        *("## Attached message", "Subject: Earlier", "From: Zoë <zoe@example.com>", "Forwarded words."),
    ]
    assert result.omitted == {"attachments": 1}


@pytest.mark.parametrize("charset", ["ks_c_5601-1987", "no-such-charset"])
def test_a_body_is_read_though_its_charset_is_misnamed(charset):
    head = f"Content-Type: text/plain; charset={charset}\r\n\r\n"
    assert lines("a.eml", (head + "똠방각하 휴가\r\n규정").encode("cp949")) == ["똠방각하 휴가", "규정"]


def test_spaces_at_the_ends_of_lines_do_not_leave_a_body_encoded():
    assert lines("a.eml", mail().as_bytes().replace(b"base64\n", b"base64  \n"))[-1] == "Please approve."


def test_a_web_archive_named_doc_is_read():
    assert lines("a.doc", MIMEText("<h1>Leave</h1>", "html", "utf-8").as_bytes()) == ["# Leave"]


def test_an_outlook_message_is_read():
    texts = {"0037": "휴가 신청", "1000": "Please approve.\r\nThanks"}
    listed = b"".join(bytes.fromhex(f"{tag}001F")[::-1] + bytes(12) for tag in texts)
    streams = {f"__substg1.0_{tag}001F": text.encode("utf-16-le") for tag, text in texts.items()}
    data = ole(**streams, **{"__properties_version1.0": bytes(32) + listed})
    assert lines("a.msg", data) == ["Subject: 휴가 신청", "Please approve.", "Thanks"]
