"""The operator's configuration, read from REVIEWKIT_* environment variables."""

import re
from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.model import Model, describe


class Endpoint(Model):
    """An OpenAI-compatible server. The database and the pages know it only by name."""

    url: str
    api_key: SecretStr | None = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REVIEWKIT_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("reviewkit"))
    database_url: SecretStr | None = None
    endpoints: dict[str, Endpoint] = {}
    """From REVIEWKIT_ENDPOINTS__<NAME>__URL and REVIEWKIT_ENDPOINTS__<NAME>__API_KEY."""
    base_url: str | None = None
    """The address at which the team's browsers reach the app, as a browser writes it in an Origin header."""

    @field_validator("base_url")
    @classmethod
    def _origin(cls, url: str | None) -> str | None:
        if url is None:
            return None
        url = url.strip().rstrip("/").lower()
        if not re.fullmatch(r"https?://[\w.:\[\]-]+", url):
            raise ValueError("It must look like https://reviews.example.com, with no path.")
        return url.removesuffix(":443" if url.startswith("https:") else ":80")


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise ReviewkitError(f"Check the REVIEWKIT_ environment variables.\n{describe(error)}") from None
    except SettingsError as error:  # it names the field, and its cause could quote a key
        raise ReviewkitError(f"Check the REVIEWKIT_ environment variables: {error}.") from None
