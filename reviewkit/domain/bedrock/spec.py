"""The settings of a job, checked against the patterns and limits that Bedrock would refuse."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from reviewkit.domain.bedrock.definition import JobType
from reviewkit.domain.bedrock.human import METHODS
from reviewkit.domain.model import Model

_ARN = r"arn:aws(-[a-z-]+)?"
_SAGEMAKER = _ARN + r":sagemaker:[a-z0-9-]{1,20}:\d{12}"
_COMPARISONS = (
    *("equals", "notEquals", "greaterThan", "greaterThanOrEquals", "lessThan", "lessThanOrEquals"),
    *("in", "notIn", "startsWith", "listContains", "stringContains"),
)


def _like(pattern: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if text and (len(text) > 800 or not re.fullmatch(pattern, text, re.ASCII)):
            raise ValueError(f"“{text[:200]}” must look like {example}.")
        return text

    return AfterValidator(check)


class Account(Model):
    """Where jobs run. None of it is secret."""

    region: Annotated[str, _like(r"[a-z]{2,4}(-[a-z]+)+-\d", "us-east-1")] = ""
    role_arn: Annotated[
        str, _like(_ARN + r":iam::\d{12}:role/\S+", "arn:aws:iam::111122223333:role/NAME")
    ] = ""
    s3_uri: Annotated[
        str,
        _like(
            r"s3://[a-z0-9][-.a-z0-9]{1,61}[a-z0-9](/[-!_*'().a-zA-Z0-9]+)*/?",
            "s3://bucket/folder, with only letters, digits and -!_*'(). between the slashes",
        ),
    ] = ""
    evaluator: Annotated[
        str,
        _like(
            rf"({_ARN}:bedrock:[a-z0-9-]+:(:foundation-model|\d{{12}}:inference-profile)/)?"
            r"([a-z-]{2,8}\.)?[a-z0-9-]{1,63}\.[a-z0-9-]{1,63}([.:][a-z0-9-]{1,63}){0,2}",
            "amazon.nova-pro-v1:0: the id or ARN of a model or a system inference profile. "
            "An application inference profile cannot judge",
        ),
    ] = ""
    flow_definition: Annotated[
        str,
        _like(_SAGEMAKER + r":flow-definition/\S+", "arn:aws:sagemaker:REGION:ACCOUNT:flow-definition/NAME"),
    ] = ""
    work_team: Annotated[
        str,
        _like(_SAGEMAKER + r":workteam/\S+", "arn:aws:sagemaker:REGION:ACCOUNT:workteam/private-crowd/NAME"),
    ] = ""

    @property
    def bucket(self) -> str:
        return self.s3_uri.split("/")[2]

    def completing(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings, with this account's values where they are needed and absent."""
        human, team = settings.get("job_type") == "human", settings.keys() & {"flow_definition", "work_team"}
        # Workers are in a Region of their own, which the last job's must not contradict.
        names = ["role_arn", "s3_uri", *(() if human or team else ("region", "evaluator"))]
        names += ["flow_definition", "work_team"] if human and not team else []
        return {name: getattr(self, name) for name in names} | settings

    @property
    def job_region(self) -> str:
        """Empty leaves it to the AWS configuration."""
        return self.region or self._team_region

    @property
    def _team_region(self) -> str:
        return (self.flow_definition or self.work_team or ":::").split(":")[3]


class KnowledgeBase(Model):
    id: Annotated[str, Field(min_length=1), _like(r"[0-9A-Za-z]{1,10}", "3UWWAYOA4C")]
    results: int | None = Field(default=None, ge=1, le=100)
    search_type: Literal["HYBRID", "SEMANTIC"] | None = None
    filter: dict[str, Any] | None = None
    generator: Annotated[str, _like(r"[A-Za-z0-9.:/-]+", "amazon.nova-pro-v1:0, or an ARN")] = ""
    temperature: float | None = Field(default=None, ge=0, le=1)
    top_p: float | None = Field(default=None, ge=0, le=1)
    prompt_template: str = Field(default="", max_length=100_000)
    guardrail: Annotated[str, _like(r"[a-z0-9]{1,64}:([1-9]\d{0,4}|DRAFT)", "ID:VERSION, as in gr4x7:1")] = ""
    system: str = Field(default="", max_length=200)
    """The name under which its answers join the dataset. By default its id."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.temperature is not None and self.top_p is not None:
            raise ValueError("Set the temperature or top-P, not both: newer models fail the job on both.")
        if self.prompt_template and "$search_results$" not in self.prompt_template:
            raise ValueError("The prompt template needs $search_results$, or the model sees no passages.")
        if self.filter is not None and not _is_filter(self.filter):
            raise ValueError(
                'A filter looks like {"equals": {"key": "plan", "value": "gold"}}, or {"andAll": […]} or '
                f'{{"orAll": […]}} around two or more. Comparisons: {", ".join(_COMPARISONS)}.'
            )
        return self

    @property
    def generation(self) -> dict[str, Any]:
        """Its `generationConfiguration`."""
        settings: dict[str, Any] = {}
        if self.prompt_template:
            settings["promptTemplate"] = {"textPromptTemplate": self.prompt_template}
        if self.guardrail:
            guardrail, version = self.guardrail.split(":")
            settings["guardrailConfiguration"] = {"guardrailId": guardrail, "guardrailVersion": version}
        if sampling := given(temperature=self.temperature, topP=self.top_p):
            settings["kbInferenceConfig"] = {"textInferenceConfig": sampling}
        return settings


class Spec(Account):
    job_type: JobType
    name: str = Field(default="", max_length=200)
    systems: tuple[str, ...] = ()
    """Empty means all."""
    sample_id: int | None = None
    """None takes the whole dataset."""
    leave_out: bool = False
    """Go on without the items that Bedrock cannot take, instead of refusing."""
    knowledge_base: KnowledgeBase | None = None
    rating_method: str | None = None
    workers: int | None = Field(default=None, ge=1, le=3)
    trial: bool = False

    @field_validator("rating_method")
    @classmethod
    def _known(cls, method: str | None) -> str | None:
        known = {name.casefold(): name for name in METHODS}
        if method and method.casefold() not in known:
            raise ValueError(f"Choose one of {', '.join(METHODS)}.")
        return known[method.casefold()] if method else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        human, base = self.job_type == "human", self.knowledge_base
        team_region = self._team_region
        faults = {
            "Give the ARN of the role that Bedrock runs the job as (--role-arn).": not self.role_arn,
            "Give an S3 folder for the job’s input and output (--s3-uri).": not self.s3_uri,
            "Name the evaluator model (--evaluator).": not human and not self.evaluator,
            "A human job needs either a flow definition (--flow-definition) or a work team (--work-team).": (
                human and bool(self.flow_definition) == bool(self.work_team)
            ),
            "Only a human job takes a work team, flow definition, workers or rating method.": not human
            and any((self.flow_definition, self.work_team, self.workers, self.rating_method)),
            "A flow definition fixes its own number of workers. Give a work team to choose it.": (
                self.flow_definition and self.workers
            ),
            f"The workers are in {team_region}, but the job would run in {self.region}.": (
                team_region and self.region and team_region != self.region
            ),
            "Only a retrieve or rag job can query a knowledge base.": base
            and self.job_type in ("model", "human"),
            "A knowledge base gives its own answers, so choose no system.": base and self.systems,
            "Name the model that writes the knowledge base’s answers (--generator).": (
                base and self.job_type == "rag" and not base.generator
            ),
            "A retrieve-only job generates nothing. Leave out the generator and its settings.": (
                base and self.job_type == "retrieve" and (base.generator or base.generation)
            ),
        }
        if found := [message for message, wrong in faults.items() if wrong]:
            raise ValueError("\n".join(found))
        return self


def given(**values: Any) -> dict[str, Any]:
    """Bedrock refuses an empty value where it would accept none."""
    return {name: value for name, value in values.items() if value not in (None, "", {}, [])}


def _is_filter(value: Any, depth: int = 0) -> bool:
    if not isinstance(value, dict) or len(value) != 1 or depth > 5:
        return False
    [(operator, operand)] = value.items()
    if operator in ("andAll", "orAll"):
        return (
            isinstance(operand, list) and len(operand) > 1 and all(_is_filter(x, depth + 1) for x in operand)
        )
    if operator not in _COMPARISONS or not isinstance(operand, dict) or set(operand) != {"key", "value"}:
        return False
    return isinstance(operand["key"], str) and 0 < len(operand["key"]) <= 100
