"""What the environment and AWS's files say about credentials and the Region.

Asking boto3 for credentials can call the metadata service, SSO or a program, so this only reads.
"""

import os

from botocore.exceptions import BotoCoreError
from botocore.session import Session

_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "Keys in the environment",
    "AWS_WEB_IDENTITY_TOKEN_FILE": "A web identity",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "The container's role",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI": "The container's role",
}
_PROFILE_KEYS = {
    *("aws_access_key_id", "role_arn", "credential_process"),
    *("sso_session", "sso_start_url", "login_session"),
}


def configured() -> tuple[str | None, str | None]:
    """Where the credentials would come from, and the Region."""
    session = Session()
    try:
        profile = session.get_scoped_config()
    except BotoCoreError:  # a profile that does not exist, or a broken file: boto3 would stop here too
        return None, None
    sources = [source for name, source in _VARIABLES.items() if os.environ.get(name)]
    if _PROFILE_KEYS & profile.keys():
        sources.append(f"The profile “{session.profile or 'default'}”")
    return next(iter(sources), None), os.environ.get("AWS_REGION") or session.get_config_variable("region")
