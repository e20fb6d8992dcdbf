"""A language model behind either protocol, which learns by trying what the model refuses."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.prompts import estimated_tokens
from reviewkit.domain.settings import Settings
from reviewkit.providers.errors import Blocked, Busy, ServiceError

TIMEOUT_SECONDS = 300

Schema = dict[str, Any] | None


@dataclass(frozen=True)
class Reply:
    text: str
    fault: str = ""
    """Why it can hold no verdict: `refused`, `cut_off` or `unreadable`."""
    input_tokens: int | None = None
    output_tokens: int | None = None


Send = Callable[[str, Schema, Set[str]], Reply]
"""Sends a prompt and the schema of its reply, leaving out the parts named."""


class Client:
    """Safe to share between threads."""

    def __init__(self, send: Send, optional: Mapping[str, tuple[str, ...]], dropped: Iterable[str]) -> None:
        """`optional` has each part that a request can do without, and words that show its refusal."""
        self._send, self._optional = send, optional
        self.dropped = frozenset(dropped)

    def complete(self, prompt: str, schema: Schema = None) -> Reply:
        """Tokens that the server does not count are estimated, so that a budget still holds."""
        reply = self._adapting(prompt, schema, self.dropped)
        return replace(
            reply,
            input_tokens=reply.input_tokens or estimated_tokens(prompt),
            output_tokens=reply.output_tokens or estimated_tokens(reply.text),
        )

    def _adapting(self, prompt: str, schema: Schema, dropped: frozenset[str]) -> Reply:
        try:
            reply = self._send(prompt, schema, dropped)
        except (Blocked, Busy):
            raise
        except ServiceError as error:
            for part, words in self._optional.items():
                if part not in dropped and any(word in error.detail.casefold() for word in words):
                    return self._adapting(prompt, schema, dropped | {part})
            raise
        self.dropped |= dropped  # only now, since an error can mention a part without being about it
        return reply


def connect(spec: JudgeSpec, settings: Settings, dropped: Iterable[str] = ()) -> Client:
    """Each SDK takes about a second to import, so only the one in use is loaded."""
    if spec.kind == "converse":
        from reviewkit.providers import converse

        return Client(converse.sender(spec), converse.OPTIONAL, dropped)
    if spec.kind == "baseline":
        raise Blocked("The word-overlap baseline has no model to ask. Choose an LLM judge.")
    if spec.endpoint not in settings.endpoints:
        raise Blocked(no_endpoint(spec.endpoint))
    from reviewkit.providers import chat

    return Client(chat.sender(spec, settings.endpoints[spec.endpoint]), chat.OPTIONAL, dropped)


def no_endpoint(name: str) -> str:
    return (
        f"No endpoint is called “{name}”. Set REVIEWKIT_ENDPOINTS__{name.upper()}__URL (and __API_KEY, "
        "if it needs one) where reviewkit runs, and start reviewkit again."
    )
