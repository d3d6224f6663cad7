"""Lets Pillow's images be shown, and has Pillow read and write HEIC."""

import io
import os
import sys
from types import ModuleType
from typing import IO, Any

from _sandpool_display import Picture, pictures_of, publish, reaches_the_user
from _sandpool_patching import after

PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")
HEIF_EXTENSIONS = [".heic", ".heics", ".heif", ".heifs", ".hif"]
HEIF_BRANDS = b"heic heix heim heis hevc hevx hevm hevs mif1 msf1".split()


def adapt_image(module: ModuleType) -> None:
    def show(image: Any, title: str | None = None) -> None:
        publish(image)

    module.Image.show = show
    after(module.Image, "save", _note_saving)
    pictures_of.register(module.Image, _pictures_of_image)
    _offer_heif(module)


def adapt_qrcode(module: ModuleType) -> None:
    pictures_of.register(module.PilImage, lambda code: _pictures_of_image(code.get_image()))


def _note_saving(image: Any, fp: Any, format: str | None = None, **options: Any) -> None:
    """Only a note is taken, because most images that are saved are never shown."""
    path = fp if isinstance(fp, str | os.PathLike) else getattr(fp, "name", None)
    if isinstance(path, str | os.PathLike) and reaches_the_user(path):
        extension = os.path.splitext(path)[1].lower()
        format = format or sys.modules["PIL.Image"].EXTENSION[extension]
        if "append_images" not in options:
            image._sandpool_saved = (os.path.abspath(path), format, options)


def _is_saved(image: Any) -> bool:
    """Return whether saving it again would give the file that the program made of it."""
    if not hasattr(image, "_sandpool_saved"):
        return False
    path, format, options = image._sandpool_saved
    try:
        with open(path, "rb") as file:
            return file.read() == _encode(image, format, **options)
    except OSError:
        return False


def _pictures_of_image(image: Any) -> list[Picture]:
    if not (image.width and image.height) or _is_saved(image):
        return []
    if image.mode in PNG_MODES:
        plain = image
    else:
        plain = image.convert("RGBA" if image.has_transparency_data else "RGB")
    # Pillow's usual compression takes several seconds for a photo.
    png = _encode(plain, "PNG", compress_level=1)
    if getattr(image, "_sandpool_shown", None) == hash(png):
        return []
    image._sandpool_shown = hash(png)
    return [Picture("image/png", png)]


def _encode(image: Any, format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def _offer_heif(module: ModuleType) -> None:
    """pillow-heif loads large codecs, so stand-ins hold its place until the first such file."""

    def register() -> None:
        import pillow_heif

        pillow_heif.register_heif_opener()

    def open_heif(file: IO[bytes], name: str | bytes) -> Any:
        register()
        return module.OPEN["HEIF"][0](file, name)

    def save(*arguments: Any) -> None:
        register()
        module.SAVE["HEIF"](*arguments)

    def save_all(*arguments: Any) -> None:
        register()
        module.SAVE_ALL["HEIF"](*arguments)

    module.register_open("HEIF", open_heif, _is_heif)
    module.register_save("HEIF", save)
    module.register_save_all("HEIF", save_all)
    module.register_extensions("HEIF", HEIF_EXTENSIONS)
    module.register_mime("HEIF", "image/heif")


def _is_heif(start: bytes) -> bool:
    return start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS
