"""Where on the web a reference can be seen."""

import re
from urllib.parse import quote

from keepwell.domain.code.anchors import Anchor
from keepwell.domain.code.refs import Ref

# A bare `owner/name` could be on any forge, so it gets no link.
_REPOSITORY = re.compile(
    r"(?:(https?)://|git@)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)[/:]([\w.-]+(?:/[\w.-]+?)+)(?:\.git)?/?", re.ASCII
)
_GITHUB = {"commit": "commit", "pull_request": "pull", "issue": "issues", "branch": "tree", "file": "blob"}
_GITLAB = {type: f"-/{path}" for type, path in (_GITHUB | {"pull_request": "merge_requests"}).items()}


def address_of(ref: Ref) -> str | None:
    if re.fullmatch(r"https?://\S+", ref.value, re.IGNORECASE):
        return ref.value
    repository = _REPOSITORY.fullmatch(ref.repo or "")
    if not repository or ref.type not in _GITHUB or (ref.type in ("issue", "pull_request") and not ref.value.isdigit()):
        return None
    scheme, host, path = repository.groups()
    folder = f"{scheme or 'https'}://{host}/{path}/{(_GITLAB if 'gitlab' in host else _GITHUB)[ref.type]}"
    if ref.type != "file":
        return f"{folder}/{quote(ref.value)}"
    anchor = Anchor.parse(ref.value)
    return f"{folder}/{ref.at or 'HEAD'}/{quote(anchor.path)}" + (f"#L{anchor.start}" if anchor.start else "")
