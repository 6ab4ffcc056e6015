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
from keepwell.domain.secrets import finds_in, matching, named, redacted
from keepwell.domain.secrets.redaction import may_hold_secret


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
        "DB_PASSWORD_PROD={}",
        "pw {}",
        "The db pwd is {}, I think.",
        "Das Passwort ist {}",
        "| Password | {} |",
        "{} is the admin password.",
        "use admin / {} for staging",
        "The staging login is jsmith/{}.",
        "creds for the VPN: `ana@example.com` / `{}`",
        "log in as admin with {}",
        "Sign in to the console as user ana using {} and tell me what you see.",
        "user bob, pass {}",
        "Password for db:\n{}",
        "Password for 'https://bob@example.com':\n{}",
        "Password (staging):\n{}",
        "**Password:**\r\n\r\n    {}\r\nThanks",
        "Here is the password:\n```\n{}\n```",
        "db:\n  password: >-\n    {}\n  port: 5432",
        "<properties>\n  <db.password>{}</db.password>\n</properties>",
        "<server>\n  <password>\n    {}\n  </password>\n</server>",
        '<wsse:Password Type="http://example.com/profile#PasswordText"\n  >{}</wsse:Password>',
        "<keyStorePass><!-- staging --><![CDATA[{}]]></keyStorePass>",
        "<AdministratorPassword>\n<Value>{}</Value>\n<PlainText>true</PlainText></AdministratorPassword>",
        '<entry key="db.password">{}</entry>',
        "<property name='password'><value>{}</value></property>",
        "<property><name>db.password</name>\n<value>{}</value></property>",
        "<key>Password</key>\n<string>{}</string>",
        "<add key='DbPassword' lock='true' value='{}'/>",
        '<param value="{}" name="smtp_password"/>',
        "&lt;password&gt;{}&lt;/password&gt;",
    ],
)
@pytest.mark.parametrize("password", [drawn(14), "Marmalade" + "2031!", "tr0ub" + "4dor_9", "Hunter2" * 2 + "!"])
def test_a_password_is_known_by_its_place(template, password):
    assert redacted(template.format(password)) in [template.format(f"[redacted:{k}]") for k in ("password", "secret")]


@pytest.mark.parametrize(
    "template",
    [
        "use bob / {} there",
        "log in with {}",
        "use bob and {}",
        "root:{}",
        "<token>{}</token>",
        "API key:\n{}",
        "<clientSecret>{}</clientSecret>",
    ],
)
def test_a_value_that_looks_generated_needs_less_said_about_it(template):
    assert drawn(14) not in redacted(template.format(drawn(14)))


@pytest.mark.parametrize(
    "text",
    ["my password's {0}", "password -> {0}", "I changed the password from {0}!a to {0}", "the wifi pass {0} expired"],
)
def test_a_password_is_found_in_everyday_wording(text):
    assert "Xk29fjq7f" not in redacted(text.format("Xk29fjq7f"))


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
        "<password>${db.password}</password> <db.password>@db.password@</db.password> <password/> <b>Hello2you</b>",
        "<passwordMinLength>12345678</passwordMinLength><password.policy>strict2026</password.policy>",
        '<showPassword>onHover</showPassword><string name="password">Mot de passe</string>',
        "Usage: login <user> <password> and then wait for <b>something</b>",
        "Log in with OAuth2, sign in with Office365, or log in as ana with ana2031@example.com.",
        "Use Float32Array / Uint8Array, python / Python3.12, or origin/release2031.",
        "Password:\nLast login: Mon 12\nPassword:\nroot@web01:~#",
        "password:\n  minLength: 12",
        "Run pwd /home/ana2/shop, then pass Base64Encoder to it.",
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
WORDS = ["log in as bob with", "admin /", "mysql -pmarmalade", "Basic YTptYXJtYWxhZGU=", "pw", "Hunter2!", "hunter2"]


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


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES + WORDS), max_size=6).map(" ".join))
def test_the_quick_check_passes_no_text_in_which_the_rules_find_something(text):
    assert may_hold_secret(text) or not list(matching.matches(text))


@pytest.mark.parametrize("unit", ["password=", "DB_PASSWORD=a1", "key=", "pw ", "<password>", "token: ", "a / 1"])
def test_a_chain_of_names_is_read_only_a_few_times_over(unit, monkeypatch):
    read, value_at = [], named.value_at

    def counting(*arguments):
        read.append(len((found := value_at(*arguments)).text))
        return found

    monkeypatch.setattr(named, "value_at", counting)
    redacted(text := unit * 2_000)
    assert sum(read) <= 4 * len(text)


def test_a_plain_prompt_does_not_load_the_rules():
    prompt = "Why does src/shop/orders.py retry 3 times?"
    program = f"import sys, keepwell.domain.secrets as s; s.redacted({prompt!r}); sys.exit('re2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
