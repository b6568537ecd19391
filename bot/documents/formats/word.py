"""DOCX, with its footnotes, text boxes and tracked changes (as if accepted)."""

from io import BytesIO

import mammoth

from bot.documents.formats.html import write_html
from bot.documents.output import Output

_STYLES = "p[style-name='Title'] => h1:fresh"


def read(_suffix: str, data: bytes, out: Output) -> None:
    # Of a picture only the description is wanted, and the default would inline its bytes.
    without_bytes = mammoth.images.img_element(lambda _image: {})
    converted = mammoth.convert_to_html(
        BytesIO(data), convert_image=without_bytes, style_map=_STYLES, include_embedded_style_map=False
    )
    write_html(converted.value, out)
