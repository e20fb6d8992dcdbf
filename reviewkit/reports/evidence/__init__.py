"""The evidence for one decision, as an HTML file that loads nothing from anywhere."""

import base64
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from reviewkit.domain.bias import Finding
from reviewkit.domain.gate import CHECK_TITLES
from reviewkit.domain.judge import JudgeSpec
from reviewkit.domain.rubric import Criterion
from reviewkit.domain.samples import Design
from reviewkit.domain.signoff import Approval, Evaluation
from reviewkit.reports import bias, gate

REPORT_FILE, RATINGS_FILE = "report.html", "ratings.csv"


@dataclass(frozen=True)
class Dossier:
    evaluation: Evaluation
    made_at: datetime
    dataset: str
    changes: Sequence[str]
    rubric: str
    instructions: str
    criterion: Criterion
    rubric_steps: Sequence[str]
    judge_kind: str
    spec: JudgeSpec | None
    design: Design
    population: int
    strata: int
    sealed: bool
    history: Sequence[Evaluation]
    """Every evaluation on the dataset, oldest first."""
    bias: Sequence[Finding]
    approval: Approval | None
    checksum: str
    """SHA-256 of the ratings file."""


def render(dossier: Dossier) -> str:
    import jinja2

    evaluation = dossier.evaluation
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    earlier = [each for each in dossier.history if each.id < evaluation.id]
    related = [
        each
        for each in dossier.history
        if each.sample_id == evaluation.sample_id or each.measure_id == evaluation.measure_id
    ]
    return environment.get_template("report.html").render(
        vars(dossier),
        words=gate,
        bias_words=bias,
        looks=gate.looks_table(related),
        moved_limits=gate.moved_limits(evaluation.basis.limits, evaluation.measure_id, earlier),
        charts=_charts(evaluation),
        commands=commands(evaluation),
        ratings_file=RATINGS_FILE,
    )


def commands(evaluation: Evaluation) -> list[str]:
    """What recomputes the figures from the ratings file, and the decision on the whole and each slice."""
    parts = evaluation.findings.parts
    lines = [["agreement", RATINGS_FILE, "--metric", parts[0].metric]]
    for part in parts:
        limits = part.criteria.model_dump(exclude_none=True)
        options = [
            word for name, value in limits.items() for word in (f"--{name.replace('_', '-')}", str(value))
        ]
        if part.result.n:
            chosen = ["--metric", part.metric, "--judge", evaluation.judge]
            lines.append(["gate", RATINGS_FILE, *chosen, *options, "--looks", str(evaluation.look)])
    return [shlex.join(["reviewkit", *line]) for line in lines]


def _charts(evaluation: Evaluation) -> list[tuple[str, str]]:
    """A description and an image for each check that has an interval. As an image, an SVG can run nothing."""
    import vl_convert

    from reviewkit.reports.charts import interval_chart

    charts = []
    for part in evaluation.findings.parts:
        for check in part.result.checks:
            if check.figure.low is None or (part.slice and check.name == "failures"):
                continue
            title = f"{CHECK_TITLES[check.name]}: {check.requirement}"
            rows = {part.slice or "All items": check.figure}
            chart = interval_chart(
                rows, title, style=".2f" if check.name == "kappa" else ".0%", limit=check.limit
            )
            svg = vl_convert.vegalite_to_svg(
                chart.properties(width=280, height=36).to_dict(validate=False), allowed_base_urls=[]
            )
            described = f"{title}. Measured: {check.figure.text(check.style)}."
            charts.append((described, f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"))
    return charts
