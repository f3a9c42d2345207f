"""A program that reads an image or a PDF from its input, and prints what a model can take.

It runs apart from the daemon, which a damaged file could otherwise crash, stall or fill.
"""

import base64
import io
import json
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 2000
"""Anthropic refuses larger images once a request holds many."""
MAX_IMAGE_BYTES = 3_750_000
"""Providers take 5 MB, in Base64."""
MAX_SCANS = 4
SCAN_SIDE = 1600


def read_image(data: bytes) -> dict[str, Any]:
    from PIL import Image, ImageOps

    image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP"))
    size, is_photo = image.size, image.format in ("JPEG", "MPO")
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    image.load()
    if image.size == size and len(data) <= MAX_IMAGE_BYTES:
        return {}
    upright = ImageOps.exif_transpose(image)
    return {"was": size, "size": upright.size} | _encoded(upright, lossless=not is_photo)


def recode(data: bytes, wanted: str) -> dict[str, Any]:
    from PIL import Image

    image, file = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP")), io.BytesIO()
    (_on_paper(image) if wanted == "jpeg" else image).save(file, wanted, quality=92)
    return {"data": base64.b64encode(file.getvalue()).decode()}


def read_pdf(data: bytes, offset: int, limit: int, room: int) -> dict[str, Any]:
    """Pages from `offset`, until they hold `room` characters. One without text is drawn."""
    import pypdfium2  # type: ignore[import-untyped]

    document = pypdfium2.PdfDocument(data)
    total, scans = len(document), 0
    start = max(0, total + offset if offset < 0 else offset - 1)
    pages: list[dict[str, Any]] = []
    for index in range(start, min(total, start + limit)):
        page = document[index]
        text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
        # Short lines count for more, since a result's lines are limited too.
        room -= max(len(text), 30 * text.count("\n")) + 60
        scans += not text
        if pages and (room < 0 or scans > MAX_SCANS):
            break
        pages.append({"number": index + 1, "text": text})
        if not text or limit == 1:
            drawn = page.render(scale=SCAN_SIDE / max(page.get_size())).to_pil()
            pages[-1] |= _encoded(drawn, lossless=False)
    return {"total": total, "pages": pages}


def _encoded(image: "Image", *, lossless: bool) -> dict[str, Any]:
    image, file = image.convert("RGBA"), io.BytesIO()
    if lossless:
        image.save(file, "PNG")
    if not lossless or file.tell() > MAX_IMAGE_BYTES:
        file, lossless = io.BytesIO(), False
        _on_paper(image).save(file, "JPEG", quality=80)
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image/png" if lossless else "image/jpeg", "data": data}


def _on_paper(image: "Image") -> "Image":
    from PIL import Image

    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")


def main(kind: str, *options: str) -> None:
    data = sys.stdin.buffer.read()
    try:
        if kind == "recode":
            result = recode(data, *options)
        else:
            result = read_pdf(data, *map(int, options)) if kind == "pdf" else read_image(data)
    except Exception as error:  # The decoders raise errors of many classes.
        result = {"error": str(error).partition(" <_io.")[0]}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
