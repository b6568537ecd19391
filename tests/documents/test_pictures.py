"""Pictures, as the model gets them."""

import sys
from io import BytesIO

import pillow_heif
import pytest
from PIL import Image

from bot.documents.extract import extract
from bot.documents.result import Unreadable
from tests.documents.files import picture, saved


def shown(data):
    result = extract("a", data, 0, ["images"])
    image = Image.open(BytesIO(result.media))
    assert result.media_type == Image.MIME[image.format]
    return image


def test_a_photo_is_shrunk_turned_upright_and_loses_its_notes():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Example Camera"})
    image = shown(picture((4096, 3072), "JPEG", exif=exif))
    assert (image.format, image.size, dict(image.getexif())) == ("JPEG", (1536, 2048), {})


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF", "BMP"])
def test_a_small_picture_keeps_its_size_in_a_format_that_the_model_takes(kind):
    image = shown(picture(kind=kind))
    assert (image.format, image.size) == ("PNG", (40, 30))


def test_heic_is_read_with_its_extra_and_names_it_without(monkeypatch):
    data = saved(pillow_heif.from_pillow(Image.new("RGB", (64, 48), "teal")).save)
    assert (shown(data).format, shown(data).size) == ("JPEG", (64, 48))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(Unreadable, match="no_heic"):
        shown(data)


def test_transparency_becomes_white():
    assert shown(saved(Image.new("RGBA", (4, 4)).save, "PNG")).getpixel((0, 0)) == (255, 255, 255)
