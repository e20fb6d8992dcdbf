"""The real SDKs, against loopback servers."""

import pytest

from reviewkit.domain import prompts
from reviewkit.domain.items import Item, Response
from reviewkit.domain.scale import PASS_FAIL
from reviewkit.domain.settings import load_settings
from reviewkit.domain.templates import PREFERENCE, PREFERENCE_WITH_STRENGTH
from reviewkit.providers import baseline, chat
from reviewkit.providers.errors import Blocked, Busy
from reviewkit.providers.models import connect
from reviewkit.services.judging import ask
from tests.factories import QUALITY
from tests.fakes.judges import Error, FakeChat, FakeConverse, Stop, verdict

PROMPT = prompts.ready_made("Is it right?", PASS_FAIL)
KEY = "test-key-0123456789"
both = pytest.mark.parametrize("fake", [FakeConverse, FakeChat], indirect=True)
converse = pytest.mark.parametrize("fake", [FakeConverse], indirect=True)
compatible = pytest.mark.parametrize("fake", [FakeChat], indirect=True)


@pytest.fixture
def fake(request, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(chat, "RETRIES", 0)
    with request.param(lambda _: verdict("Pass", "It is.")) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def client(fake, **fields):
    return connect(fake.spec(**fields), load_settings())


@both
def test_a_verdict_is_asked_for_by_schema_at_temperature_zero(fake):
    answer = ask(client(fake), PROMPT)
    assert (answer.rating.value, answer.rating.note, answer.input_tokens) == (1, "It is.", 100)
    body = fake.requests[0].body
    assert body.get("inferenceConfig", body)["temperature"] == 0
    assert "['reasoning', 'verdict']" in str(body.get("toolConfig") or body["response_format"])


@both
def test_refused_parts_are_dropped_once_and_for_all(fake):
    fake.refuses, model = tuple(fake.REFUSALS), client(fake)
    assert [ask(model, PROMPT).rating.value for _ in range(3)] == [1, 1, 1]
    assert len(fake.requests) - 3 == len(model.dropped) == len(fake.refuses)


@both
def test_an_error_that_only_mentions_a_part_drops_nothing(fake):
    fake.script, model = lambda _: Error(400, "Too long: 'What temperature is safe?'"), client(fake)
    answer = ask(model, PROMPT)
    assert (answer.rating.reason, "Too long" in answer.reply, model.dropped) == ("error", True, set())


@both
@pytest.mark.parametrize("why", ["cut_off", "refused"])
def test_a_reply_that_ends_early_fails_even_with_a_verdict_in_it(fake, why):
    fake.script = lambda _: Stop(why, verdict("Pass"))
    answer = ask(client(fake), PROMPT)
    assert (answer.rating.outcome, answer.rating.reason, answer.reply) == ("failed", why, verdict("Pass"))


@both
def test_a_server_that_is_down_blocks(fake):
    fake.__exit__()
    with pytest.raises(Blocked, match="be reached"):
        ask(client(fake), PROMPT)


@converse
@pytest.mark.parametrize(
    ("error", "kind", "advice"),
    [
        (Error(403, f"token:{KEY}", "InvalidSignatureException"), Blocked, "aws sso login"),
        (
            Error(403, "You don't have access to the model.", "AccessDeniedException"),
            Blocked,
            "administrator",
        ),
        (Error(400, "The provided model identifier is invalid."), Blocked, "this Region offers it"),
        (Error(400, "Invocation with on-demand throughput isn’t supported."), Blocked, "inference profile"),
        (Error(404, "Marked by provider as Legacy.", "ResourceNotFoundException"), Blocked, "retired"),
        (Error(429, "Too many requests.", "ThrottlingException"), Busy, "quota"),
    ],
)
def test_bedrocks_errors_name_the_next_step(fake, error, kind, advice):
    fake.script = lambda _: error
    with pytest.raises(kind, match=advice) as raised:
        ask(client(fake), PROMPT)
    assert KEY not in str(raised.value)


@converse
@pytest.mark.parametrize(
    ("unset", "advice"),
    [
        (("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "no usable AWS credentials"),
        (("AWS_DEFAULT_REGION",), "AWS_REGION"),
    ],
)
def test_missing_aws_settings_are_named(fake, monkeypatch, unset, advice):
    for name in unset:
        monkeypatch.delenv(name)
    with pytest.raises(Blocked, match=advice):
        ask(client(fake, region=""), PROMPT)


@compatible
@pytest.mark.parametrize("key", ["", KEY])
def test_an_endpoint_gets_its_own_key_and_no_other(fake, monkeypatch, key):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Api-Key: ambient\nAuthorization: Bearer ambient")
    monkeypatch.setenv("REVIEWKIT_ENDPOINTS__FAKE__API_KEY", key)
    ask(client(fake), PROMPT)
    headers = fake.requests[0].headers
    assert "ambient" not in str(headers)
    assert headers.get("authorization") == (f"Bearer {key}" if key else None)


@compatible
@pytest.mark.parametrize("status", [400, 401, 402, 404, 429, 500])
def test_an_echoed_key_goes_no_further(fake, monkeypatch, status):
    monkeypatch.setenv("REVIEWKIT_ENDPOINTS__FAKE__API_KEY", KEY)
    fake.script = lambda _: Error(status, f"Bad request from {KEY}.")
    try:
        said = ask(client(fake), PROMPT).reply
    except (Blocked, Busy) as error:
        said = str(error)
    assert "endpoint “fake”" in said
    assert KEY not in said


@compatible
def test_faulty_endpoint_settings_are_named(fake, monkeypatch):
    with pytest.raises(Blocked, match="REVIEWKIT_ENDPOINTS__OTHER__URL"):
        client(fake, endpoint="other")
    monkeypatch.setenv("REVIEWKIT_ENDPOINTS__FAKE__URL", fake.url.removeprefix("http://"))
    with pytest.raises(Blocked, match="must be an address"):
        client(fake)


def overlap(criterion, *texts, references=("The capital is Paris",), passages=()):
    responses = [Response(text=text, passages=[{"text": each} for each in passages]) for text in texts]
    rating = baseline.rate(criterion, Item("q", "?", references=list(references), responses=responses))
    return rating.reason or rating.value


def test_the_baseline_cuts_overlap_into_levels():
    assert [overlap(QUALITY, text) for text in ("PARIS, the capital!", "Paris", "Lyon", "")] == [5, 3, 1, 1]
    assert overlap(QUALITY, "Paris [1]", references=(), passages=["Paris is large."]) == 5
    assert overlap(QUALITY, "Paris", references=()) == "nothing_to_compare"
    assert overlap(QUALITY.changed(evidence=("answer",)), "Paris") == "not_about_overlap"
    assert [overlap(PREFERENCE, "Paris", other) for other in ("Lyon", "Paris.", "capital Paris")] == [
        1,
        0,
        -1,
    ]
    assert overlap(PREFERENCE_WITH_STRENGTH, "Lyon", "capital Paris") == -2
