"""The live page at /, and the browser module that it is built on."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from diarist_service.errors import NotFoundError

# A wheel carries these files inside the package, at the paths that they have in a clone.
_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_MEDIA_TYPES |= {".svg": "image/svg+xml", ".flac": "audio/flac"}
_FILES = {
    path.name: path
    for path in (*(_ROOT / "clients" / "web").iterdir(), _ROOT / "examples" / "conversation.flac")
    if path.suffix in _MEDIA_TYPES
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' blob:; media-src 'self' blob:; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return await asset("index.html")


@router.get("/web/{name}")
async def asset(name: str) -> FileResponse:
    if name not in _FILES:
        raise NotFoundError("there is no such file")
    return FileResponse(
        _FILES[name], headers=_HEADERS, media_type=_MEDIA_TYPES[_FILES[name].suffix]
    )
