"""The operator's configuration, read from REVIEWKIT_* environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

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


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        raise ReviewkitError(f"Check the REVIEWKIT_ environment variables.\n{describe(error)}") from None
