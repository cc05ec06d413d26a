"""A deployment's settings, from AMBISCOPE_* variables. docs/deployment.md lists them."""

import os
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ambiscope.base.errors import InputError
from ambiscope.base.validation import pattern, remedy_for

GB = 10**9
Positive = Annotated[float, Field(gt=0)]
_URL = pattern(
    r"^https?://[^/?#@\s]+(/[\w./~-]*)?$", "Write it as https://HOST or https://HOST/PATH."
)


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="AMBISCOPE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = user_data_path("ambiscope")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)

    token: str | None = Field(None, repr=False)
    accounts: bool = False
    public_url: str | None = Field(None, pattern=_URL)
    browse: Annotated[list[Path], NoDecode] = []
    session_days: Positive = 14
    login_attempts: int = Field(5, ge=1)
    login_window_seconds: Positive = 300

    quota_gb: Positive | None = None
    max_upload_gb: Positive = 500
    min_free_gb: float = Field(1, ge=0)
    export_cache_gb: float = Field(2, ge=0)
    upload_expiry_hours: Positive = 72
    housekeeping_seconds: Positive = 600

    threads: int | None = Field(None, ge=1)
    part_mb: Positive = 256
    heartbeat_seconds: Positive = 0.5
    poll_seconds: Positive = 1
    stale_seconds: Positive = 60
    max_attempts: int = Field(3, ge=1)
    warm_up: bool = True

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("browse", mode="before")
    @classmethod
    def _folders(cls, value: Any) -> list[Path]:
        names = str(value).split(os.pathsep) if isinstance(value, str | Path) else value
        folders = [Path(name).expanduser().resolve() for name in names if name]
        for folder in folders:
            if not folder.is_dir():
                raise ValueError(f"{folder} is not a folder")
        return folders

    @property
    def prefix(self) -> str:
        """The path under which a proxy serves us: empty, or like /ambiscope."""
        return urlsplit(self.public_url or "").path.rstrip("/")


def load_config(**flags: Any) -> Config:
    """The environment's settings, overridden by the flags that were given."""
    try:
        return Config(**{name: flag for name, flag in flags.items() if flag not in (None, ())})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            "bad_setting",
            None,
            f"AMBISCOPE_{str(first['loc'][0]).upper()} cannot be used.",
            remedy_for(first),
        ) from None
