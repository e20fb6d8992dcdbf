"""An OpenID Connect provider on loopback, which signs in whoever `account` names."""

import base64
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.fakes.loopback import LoopbackServer


class Provider(LoopbackServer):
    client_id = "reviewkit"
    client_secret = "the-client-secret"

    def __init__(self):
        super().__init__(_Handler)
        self.key = RSAKey.generate_key(2048, auto_kid=True)
        self.account = {}
        self.codes = {}

    def secrets(self, app_url):
        """The app's secrets.toml."""
        return (
            f'[auth]\nredirect_uri = "{app_url}/oauth2callback"\ncookie_secret = "{secrets.token_hex(32)}"\n'
            f'client_id = "{self.client_id}"\nclient_secret = "{self.client_secret}"\n'
            f'server_metadata_url = "{self.url}/.well-known/openid-configuration"\n'
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex(8)
            provider.codes[code] = {**provider.account, "nonce": asked["nonce"], "aud": asked["client_id"]}
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            self._reply({}, 302, Location=back)
        elif url.path == "/keys":
            self._reply({"keys": [provider.key.as_dict(private=False)]})
        else:
            paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            self._reply({name: provider.url + path for name, path in {**paths, "issuer": ""}.items()})

    def do_POST(self):
        provider = self.server
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client = base64.b64encode(f"{provider.client_id}:{provider.client_secret}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {client}" or sent["code"] not in provider.codes:
            return self._reply({"error": "invalid_grant"}, 400)
        now = int(time.time())
        claims = {**provider.codes.pop(sent["code"]), "iss": provider.url, "iat": now, "exp": now + 600}
        id_token = jwt.encode({"alg": "RS256", "kid": provider.key.kid}, claims, provider.key)
        return self._reply(
            {"access_token": secrets.token_hex(8), "token_type": "Bearer", "id_token": id_token}
        )

    def _reply(self, value, status=200, **headers):
        self.send_response(status)
        for name, text in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass
