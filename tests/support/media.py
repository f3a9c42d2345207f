"""Real images and PDFs."""

import io

from PIL import Image


def picture(kind, size=(8, 8), **options):
    file = io.BytesIO()
    Image.new("RGB", size, "teal").save(file, kind, **options)
    return file.getvalue()


def pdf(*texts):
    """A page for each text."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(texts)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(texts)}>>"]
    for text in texts:
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        parts = f"/Parent 2 0 R/Resources{font}/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/MediaBox[0 0 300 200]{parts}>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()
