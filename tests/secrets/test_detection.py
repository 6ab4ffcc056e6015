import base64
import hashlib
import json
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.support.made_up_secrets import KINDS, SETTINGS, WORD, is_leaked
from keepwell.domain.secrets import finds_in, redacted


def made(kind, seed=0):
    return KINDS[kind](Random(seed))


def drawn(length, alphabet=WORD):
    return "".join(Random(length).choices(alphabet, k=length))


@pytest.mark.parametrize("kind", KINDS)
def test_a_secret_is_removed_wherever_it_is_pasted(kind):
    random, leaks = Random(kind), []
    writers = [write for writers in SETTINGS.values() for write in writers] * 6
    for write in writers:
        secret = KINDS[kind](random)
        clean = redacted(write(secret))
        leaks += [clean] * is_leaked(secret, clean)
        assert redacted(clean) == clean
    assert len(leaks) <= 1, leaks


def test_the_marker_names_the_kind_and_the_rest_stays():
    token = made("GitHub token").written
    text = f"Añade 日本語 🙂 \ud800 {token}, then push."
    assert redacted(text) == "Añade 日本語 🙂 \ud800 [redacted:github-token], then push."
    assert [(kind, text[start:end]) for kind, start, end in finds_in(text)] == [("github-token", token)]


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={}",
        "password: {}",
        "pw: {}",
        'db.password = "{}"',
        "Server=db;User Id=sa;Password={};Encrypt=true",
        "https://example.com/login?sort_key=name&password={}&next=home",
        "redis://:{}@cache:6379/0",
        "mysql -u root -p{} shop",
        "curl -u deploy:{} https://example.com",
        "psql --password {} --host db",
        "CREATE USER app WITH PASSWORD '{}';",
        "<password>{}</password>",
        "define('DB_PASSWORD', '{}');",
        "ENV DB_PASSWORD {}",
        "- name: DB_PASSWORD\n  value: {}",
        "machine example.com login ana password {}",
        "The password for the staging database is {}.",
        "**Password:** {}",
        "La contraseña es “{}”.",
        '{{"auth": "user=ana password={}"}}',
    ],
)
@pytest.mark.parametrize("password", [drawn(14), "Marmalade" + "2031!", "tr0ub" + "4dor_9"])
def test_a_password_is_known_by_its_place(template, password):
    assert redacted(template.format(password)) in [template.format(f"[redacted:{k}]") for k in ("password", "secret")]


def test_a_long_value_is_removed_whole():
    assert redacted(f"API_TOKEN={drawn(5000)} done") == "API_TOKEN=[redacted:secret] done"


def test_a_private_key_goes_whole_or_in_halves():
    secret = made("Private key", 5)
    lines = secret.written.splitlines()
    assert redacted(f"Before\n{secret.written}\nAfter") == "Before\n[redacted:private-key]\nAfter"
    assert json.loads(redacted(json.dumps({"pem": secret.written}))) == {"pem": "[redacted:private-key]"}
    assert redacted(base64.b64encode(secret.written.encode()).decode()) == "[redacted:private-key]"
    for part in (lines[:2], lines[2:], [f"> {line}" for line in lines]):
        assert not is_leaked(secret, redacted("\n".join(part)))


DIGEST = hashlib.sha512(b"keepwell")
HEX, UUID = DIGEST.hexdigest(), uuid.uuid5(uuid.NAMESPACE_URL, "keepwell")


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed the token refresh in {HEX[:40]}.",
        f"The secret was removed by commit {HEX[:40]}",
        f"image: shop@sha256:{HEX[:64]}",
        f'"integrity": "sha512-{base64.b64encode(DIGEST.digest()).decode()}"',
        f"cache_key = {HEX[:32]}",
        f"The cache key is {HEX[:64]}",
        f'{{"key": "{UUID}", "idempotency_key": "{UUID}", "next_page_token": "{drawn(30)}"}}',
        f"The API key with id {UUID} was revoked.",
        f"password_hash: $2b$12${drawn(53)}",
        f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{drawn(48)} ana@laptop",
        f"TENANT_KEY={UUID}",
        "API_KEY=your-api-key-here",
        "API_KEY=<your key>",
        "OPENAI_API_KEY=sk-...",
        "GITHUB_TOKEN=ghp_" + "x" * 36,
        "AWS_ACCESS_KEY_ID=AKIA" + "IOSFODNN7EXAMPLE",
        "DB_PASSWORD=changeme",
        "DB_PASSWORD=${DB_PASSWORD}",
        "DB_PASSWORD=$(cat /run/db)",
        "PASSWORD=********",
        "JWT_SECRET=replace_with_a_long_random_string",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "Authorization: Bearer $TOKEN",
        "Authorization: Bearer YOUR_ACCESS_TOKEN",
        "postgresql://user:password@localhost/db and postgres://postgres:postgres@db",
        "http://localhost:8080/users/ana@example.com",
        "PWD=/home/ana/shop",
        "docker run -u 1000:1000 --user app:nogroup mysql -p3306:3306",
        'password = os.environ["DB_PASSWORD"]',
        "def sign_in(password: str, api_key: SecretStr, token=access_token): ...",
        "credentials = base64.b64encode(pair)",
        "private_key: ed25519.Ed25519PrivateKey",
        '{"password": "Contraseña", "secret": "my-service-credentials"}',
        "The password is hashed with Argon2id, and the password is required.",
        "First pass: tokenising. Basic authentication is off.",
        "A key begins with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
        "pip install sk-learn-compatible-estimators-toolkit",
    ],
)
def test_hashes_ids_placeholders_and_code_are_no_secrets(text):
    assert redacted(text) == text


def test_the_manual_holds_no_secret():
    pages = list((Path(__file__).parents[2] / "docs").glob("*.md"))
    assert pages
    assert {page.name: finds for page in pages if (finds := finds_in(page.read_text(encoding="utf-8")))} == {}


PIECES = (
    [made(kind).written for kind in KINDS] + list(" \n\"'=:&%\\@é日") + ["password", "key=", "%3D", "[redacted:jwt]"]
)


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_finds_are_in_order_and_none_is_left(text):
    edges = [edge for find in finds_in(text) for edge in find[1:]]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)
    assert not finds_in(redacted(text))


def test_threads_agree():
    texts = [f"Use {made(kind).written} here" for kind in KINDS] * 5
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(redacted, texts)) == list(map(redacted, texts))


def test_a_programs_own_warnings_still_show():
    program = "import warnings, keepwell.domain.secrets as s; s.redacted('Any ordinary text'); warnings.warn('Mine')"
    assert "Mine" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


def test_the_detector_loads_only_when_a_text_is_checked():
    program = "import sys, keepwell.domain.secrets; sys.exit('detect_secrets' in sys.modules or 're2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
