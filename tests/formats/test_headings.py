import pytest

from keepwell.domain.text import first_heading


@pytest.mark.parametrize(
    "code",
    [
        "~~~sh\n# remove all temp files\n~~~",
        "```sh\r\n# comment\r\n```\r",
        "````md\n```\n# comment\n```\n````",
        "~~~\n```\n# comment\n~~~~",
        "```\n```sh\n# comment\n```",
        "- Then:\n  ```\n  # comment\n  ```",
        "1. ~~~sh\n   # comment\n   ~~~",
        "<!--\n# comment\n```\n-->",
        "<!-- one line -->",
        "```html\n<!--\n```",
        "```inline``` is no fence",
    ],
)
def test_a_comment_in_a_code_fence_is_no_title(code: str) -> None:
    assert first_heading(f"Run this:\n{code}") is None
    assert first_heading(f"Run this:\n{code}\n# Clean up \nNow.") == "Clean up"
