"""Files as downloads."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from keepwell.domain.errors import KeepwellError
from keepwell.operations.entries import attachments
from keepwell.transport.requests import refusal, runtime_of

PATH = "/downloads/"


def as_download(name: str, content: bytes, media_type: str = "application/octet-stream") -> Response:
    """Return a response that a browser saves as a file and never displays, whatever the content is."""
    quoted = quote(name)
    disposition = f'attachment; filename="{name}"' if quoted == name else f"attachment; filename*=UTF-8''{quoted}"
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store", "Content-Security-Policy": "sandbox"}
    return Response(content, media_type=media_type, headers=headers)


def download_by_link(request: Request, ticket: str) -> Response:
    """Download an attachment by a link from `get_attachment_download_url`."""
    try:
        attachment, content = attachments.download_by_link(runtime_of(request), ticket)
    except KeepwellError as error:
        return refusal(request, error, {"error": str(error)})
    return as_download(attachment.name, content)
