"""Files as downloads."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from keepwell.domain.errors import KeepwellError
from keepwell.operations.entries import attachments
from keepwell.transport.requests import refusal, runtime_of

PATH = "/downloads/"


class Download(StreamingResponse):
    """A file that is sent in pieces. A caller in the same process reads those itself."""

    def __init__(self, name: str, pieces: Iterator[bytes], media_type: str) -> None:
        super().__init__(pieces, media_type=media_type, headers=_headers(name))
        self.pieces = pieces


def as_download(name: str, content: bytes, media_type: str = "application/octet-stream") -> Response:
    """Return a response that a browser saves as a file and never displays, whatever the content is."""
    return Response(content, media_type=media_type, headers=_headers(name))


def as_streamed_download(name: str, lines: Iterator[str], media_type: str) -> Response:
    """Return a download that is written while it is sent. Lines go in batches, since each costs a change of thread."""
    batches = iter(lambda: "".join(islice(lines, 200)), "")
    return Download(name, map(str.encode, batches), media_type)


def _headers(name: str) -> dict[str, str]:
    quoted = quote(name)
    disposition = f'attachment; filename="{name}"' if quoted == name else f"attachment; filename*=UTF-8''{quoted}"
    return {"Content-Disposition": disposition, "Cache-Control": "no-store", "Content-Security-Policy": "sandbox"}


def download_by_link(request: Request, ticket: str) -> Response:
    """Download an attachment by a link from `get_attachment_download_url`."""
    try:
        attachment, content = attachments.download_by_link(runtime_of(request), ticket)
    except KeepwellError as error:
        return refusal(request, error, {"error": str(error)})
    return as_download(attachment.name, content)
