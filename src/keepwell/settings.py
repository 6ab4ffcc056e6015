"""Every setting, read from the environment. docs/settings.md describes each."""

import re
from functools import cached_property
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 2**20
LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "::1"})

_OPEN_PROVIDERS = ("accounts.google.com", "gitlab.com", "appleid.apple.com", "slack.com", "codeberg.org")
_PATH = re.compile(r"(/(?!\.+(/|$))[\w.~-]+)*", re.ASCII)  # needs no escaping in a URL, a cookie or a page


class Plan(BaseModel):
    """Quotas of an account. None means no limit."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scopes: int | None = None
    entries: int | None = None
    interactions: int | None = None
    storage_bytes: int | None = None
    people_per_scope: int | None = None
    accepted_scopes: int | None = None
    hourly_limits: bool = False


BUILT_IN_PLANS = {
    "unlimited": Plan(),
    "free": Plan(
        scopes=1,
        entries=1_000,
        interactions=1_000,
        storage_bytes=100 * MEGABYTE,
        people_per_scope=1,
        accepted_scopes=1,
        hourly_limits=True,
    ),
    "individual": Plan(
        scopes=10,
        entries=10_000,
        interactions=10_000,
        storage_bytes=1024 * MEGABYTE,
        people_per_scope=10,
        accepted_scopes=10,
        hourly_limits=True,
    ),
}


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Words = Annotated[list[str], NoDecode, BeforeValidator(_split)]
AnyCase = BeforeValidator(_lower)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="KEEPWELL_", env_ignore_empty=True, hide_input_in_errors=True, populate_by_name=True
    )

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("keepwell", appauthor=False))
    database_url: SecretStr | None = None
    secret_key: SecretStr | None = Field(None, min_length=32)

    host: str = "127.0.0.1"
    port: int = Field(8750, ge=1, le=65535)
    public_url: str | None = None
    cors_origins: Words = ["https://claude.ai", "https://poke.com"]
    trusted_proxies: Words = ["127.0.0.1", "::1"]

    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    metrics_token: SecretStr | None = Field(None, min_length=16)

    background: str = "on"  # commands read this one themselves, before they load any settings
    idle_minutes: float = Field(30, gt=0)

    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    reranker_model: str = ""
    index_memory_mb: int = Field(1024, ge=16)

    plans: dict[str, Plan] = Field(default_factory=dict, validate_default=True)
    default_plan: Annotated[str, AnyCase] = "unlimited"
    signup: Annotated[Literal["invitation", "open"], AnyCase] = "invitation"

    oidc_issuer: str | None = None
    oidc_client_id: str | None = Field(None, validate_default=True)
    oidc_client_secret: SecretStr | None = None
    oidc_domains: Words = Field([], validate_default=True)
    oidc_groups_claim: str = "groups"
    passwords: bool = True
    audit_days: int | None = Field(None, ge=1, le=36_500)

    smtp_url: SecretStr | None = None
    mail_from: str | None = None

    llm_url: str | None = Field(None, pattern=r"^https?://\S+$")
    llm_model: str | None = None
    llm_key: SecretStr | None = None

    max_import_rows: int = Field(500_000, ge=1)
    webhook_allow_private: bool = False
    client_documents: bool = True

    auth_secret: SecretStr | None = Field(None, min_length=16, validation_alias=AliasChoices("AUTH_SECRET"))
    admin_token: SecretStr | None = Field(None, validation_alias=AliasChoices("ADMIN_TOKEN"))
    oauth_redirect_domain_allowlist: Words = Field([], validation_alias=AliasChoices("OAUTH_REDIRECT_DOMAIN_ALLOWLIST"))

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("public_url")
    @classmethod
    def _a_base_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        path = parts.path.rstrip("/")
        if parts.scheme not in ("http", "https") or not parts.hostname or not _PATH.fullmatch(path) or parts.query:
            raise ValueError("must look like https://memory.example.com or https://example.com/memory")
        usual_port = {"http": ":80", "https": ":443"}[parts.scheme]
        return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}{path}"

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, proxies: list[str]) -> list[str]:
        return [str(ip_network(proxy, strict=False)) for proxy in proxies]

    @field_validator("oidc_issuer")
    @classmethod
    def _an_issuer(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url := url.strip().removesuffix("/.well-known/openid-configuration"))
        if not parts.hostname or parts.scheme not in ("https", "http" if parts.hostname in LOOPBACK_HOSTS else "https"):
            raise ValueError("must look like https://login.example.com")
        return url

    @field_validator("oidc_client_id")
    @classmethod
    def _with_the_issuer(cls, client_id: str | None, info: Any) -> str | None:
        if bool(client_id) != bool(info.data.get("oidc_issuer")):
            raise ValueError("must be set together with KEEPWELL_OIDC_ISSUER")
        return client_id and client_id.strip()

    @field_validator("oidc_domains")
    @classmethod
    def _domains(cls, domains: list[str], info: Any) -> list[str]:
        if not domains and (host := urlsplit(info.data.get("oidc_issuer") or "").hostname) in _OPEN_PROVIDERS:
            raise ValueError(f"must name your domains, since anyone can have an account at {host}")
        return [domain.lower().removeprefix("@") for domain in domains]

    @field_validator("passwords")
    @classmethod
    def _another_way_in(cls, passwords: bool, info: Any) -> bool:
        if not (passwords or info.data.get("oidc_issuer")):
            raise ValueError("can be off only if KEEPWELL_OIDC_ISSUER is set")
        return passwords

    @field_validator("smtp_url")
    @classmethod
    def _a_mail_server(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None or re.fullmatch(r"smtps?://([^/?#]*@)?([\w.-]+|\[[\da-f:]+\])(:\d+)?/?", url.get_secret_value()):
            return url
        raise ValueError("must look like smtp://user:password@host:587, or start with smtps://")

    @field_validator("plans")
    @classmethod
    def _with_built_in_plans(cls, plans: dict[str, Plan]) -> dict[str, Plan]:
        return BUILT_IN_PLANS | {name.lower(): plan for name, plan in plans.items()}

    @field_validator("default_plan")
    @classmethod
    def _a_known_plan(cls, name: str, info: Any) -> str:
        if name not in (plans := info.data.get("plans", BUILT_IN_PLANS)):
            raise ValueError(f"must be one of {', '.join(plans)}")
        return name

    @cached_property
    def url(self) -> str:
        """Where clients reach this server."""
        host = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(self.host, self.host)
        return self.public_url or f"http://{host}:{self.port}"

    @property
    def path_prefix(self) -> str:
        """The path under which a proxy shows this server, such as `/memory`. It is empty at the root."""
        return urlsplit(self.url).path

    @property
    def origin(self) -> str:
        """The server's URL without its path."""
        return self.url.removesuffix(self.path_prefix)

    @property
    def audience(self) -> str:
        """What OAuth tokens are bound to, so that a copy of the database at another URL does not take them."""
        return self.public_url or "local"

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data_dir / 'keepwell.db'}"

    @property
    def key_file(self) -> Path:
        """Where the secret key is kept when none is set."""
        return self.data_dir / "secret-key"

    @property
    def index_cache(self) -> Path:
        """Where copies of the search indexes are kept."""
        return self.data_dir / "index-cache"

    @property
    def url_file(self) -> Path:
        """Where a server leaves its URL, for the links that commands print."""
        return self.data_dir / "server-url"

    @property
    def welcome_file(self) -> Path:
        """Where the first start leaves its key when there is no terminal to show it in."""
        return self.data_dir / "first-start.txt"

    def plan(self, name: str) -> Plan:
        """An account whose plan is no longer configured falls back to the default one."""
        return self.plans.get(name) or self.plans[self.default_plan]
