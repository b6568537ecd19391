"""Makes a picture fit for the model: upright, small, and without the camera's notes such as the place."""

from io import BytesIO

from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from bot.documents.limits import MAX_PIXELS, MB
from bot.documents.output import Output
from bot.documents.result import Extract, Omission, Unreadable

_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF"]
_AREA = 2048 * 1536
_LONGEST_SIDE = 6000
"""The limit is on the area first, so that the text of a long screenshot stays legible."""

Image.MAX_IMAGE_PIXELS = None


def read(_suffix: str, data: bytes, _out: Output) -> Extract:
    with Image.open(BytesIO(data), formats=_FORMATS) as original:
        width, height = original.size
        if width * height > MAX_PIXELS:
            raise Unreadable("too_many_pixels", MAX_PIXELS // 1_000_000)
        scale = min(1, (_AREA / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
        size = (max(1, int(width * scale)), max(1, int(height * scale)))
        is_photo = original.format in ("JPEG", "MPO", "AVIF")
        # An office scanner saves all the pages of a job in one TIFF.
        further = original.n_frames - 1 if isinstance(original, TiffImageFile) else 0
        original.draft("RGB", size)
        image = ImageOps.exif_transpose(_opaque(original).resize(size, Image.Resampling.LANCZOS))
    image.info.clear()
    omitted: dict[Omission, int] = {"further_pages": further} if further else {}
    if not is_photo and len(lossless := _save(image, "PNG")) <= MB:
        return Extract(omitted=omitted, media_type="image/png", media=lossless)
    return Extract(omitted=omitted, media_type="image/jpeg", media=_save(image, "JPEG"))


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    # Without a background, black text on transparency turns all black.
    flat = Image.new("RGB", image.size, "white")
    flat.info = image.info
    layered = image.convert("RGBA")
    flat.paste(layered, mask=layered)
    return flat


def _save(image: Image.Image, kind: str) -> bytes:
    saved = BytesIO()
    image.save(saved, kind, quality=85)
    return saved.getvalue()
