"""Pictures. For the model one is made upright, small, and free of the camera's notes. Otherwise OCR reads it."""

import re
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from io import BytesIO

from PIL import Image, ImageOps, ImageSequence
from PIL.TiffImagePlugin import TiffImageFile

from bot.documents.limits import MAX_PIXELS, MB
from bot.documents.output import TextBuffer
from bot.documents.result import Extract, Omission, Unreadable

_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF"]
_AREA = 2048 * 1536
_LONGEST_SIDE = 6000
"""The limit is on the area first, so that the text of a long screenshot stays legible."""
# Mode 4 keeps a table's rows whole. The default reads one column after another.
_OCR = ("tesseract", "-", "-", "-l", "kor+eng", "--psm", "4", "-c", "preserve_interword_spaces=1")

Image.MAX_IMAGE_PIXELS = None


def read(_suffix: str, data: bytes, out: TextBuffer) -> Extract | None:
    if is_heic := data[4:8] == b"ftyp" and data[8:11] != b"avi":
        try:
            import_module("pillow_heif").register_heif_opener()
        except ImportError as error:
            raise Unreadable("no_heic") from error
    with Image.open(BytesIO(data), formats=["HEIF"] if is_heic else _FORMATS) as original:
        width, height = original.size
        if width * height > MAX_PIXELS:
            raise Unreadable("too_many_pixels", MAX_PIXELS // 1_000_000)
        # An office scanner saves all the pages of a job in one TIFF.
        further = original.n_frames - 1 if isinstance(original, TiffImageFile) else 0
        if "images" not in out.seen:
            for number, page in enumerate(ImageSequence.Iterator(original) if further else [original], 1):
                out.page(number if further else 0)
                recognise(partial(_opaque, page), out)
            return None
        scale = min(1, (_AREA / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
        size = (max(1, int(width * scale)), max(1, int(height * scale)))
        is_photo = original.format in ("JPEG", "MPO", "AVIF", "HEIF")
        original.draft("RGB", size)
        image = ImageOps.exif_transpose(_opaque(original).resize(size, Image.Resampling.LANCZOS))
    image.info.clear()
    omitted: dict[Omission, int] = {"further_pages": further} if further else {}
    if not is_photo and len(lossless := _save(image, "PNG")) <= MB:
        return Extract(omitted=omitted, media_type="image/png", media=lossless)
    return Extract(omitted=omitted, media_type="image/jpeg", media=_save(image, "JPEG"))


def recognise(picture: Callable[[], Image.Image], out: TextBuffer) -> None:
    """Writes a picture's text, if Tesseract is installed and finds any before the time is up."""
    text = ""
    if not out.full and (seconds := out.ocr_until - time.monotonic()) > 0:
        grey = _save(ImageOps.exif_transpose(picture()).convert("L"), "PPM")
        with suppress(FileNotFoundError, subprocess.TimeoutExpired):
            text = subprocess.run(_OCR, input=grey, capture_output=True, timeout=seconds).stdout.decode()
    # A photo's edges come out as stray letters.
    found = re.search(r"\w{3}|[가-힣]{2}", text)
    out.omitted["recognised_pages" if found else "scanned_pages"] += 1
    for line in text.splitlines() if found else ():
        out.line(re.sub(" +", " ", re.sub(" {4,}", " | ", line.strip())))


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    # Without a background, black text on transparency turns all black.
    flat = Image.new("RGB", image.size, "white")
    flat.info = image.info
    flat.paste(layered := image.convert("RGBA"), mask=layered)
    return flat


def _save(image: Image.Image, kind: str) -> bytes:
    image.save(saved := BytesIO(), kind, quality=85)
    return saved.getvalue()
