"""Every command, in an order in which a user could give them. `benchmarks.pages` runs it.

AWS and the judge are fakes on loopback. A command that calls them for each item gets a small sample, so
that its time shows what the workspace's size costs.
"""

import itertools
import json
import os
import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory, mkdtemp
from unittest import mock

import pandas as pd

from benchmarks.filling import shown_first
from benchmarks.reviewers import new_database
from benchmarks.workloads import Shape, expected_tools_file, peak_memory, traces_file
from reviewkit.services import rounds, runs
from reviewkit.services.context import Context
from reviewkit.services.signoff import claims
from tests.fakes import knowledge_base
from tests.fakes.agentcore import FakeAgentCore, FakeControl
from tests.fakes.bedrock import EVALUATOR, ROLE, FakeBedrock, fake_aws, moto_url
from tests.fakes.judges import FakeConverse, section, verdict
from tests.harness import COMMAND, OFFLINE, Server
from tests.test_docs import COMMANDS, command_of

# `words` explains the words in capitals. Files are in a scratch folder. Each line must exit with 0.
LINES = """--help
dataset list
dataset search 'clause 77' ON
export items --out items.csv ON
export ratings --out ratings.csv ON
export verdicts --out verdicts.csv ON
inspect ratings.csv
import items.csv --dataset copy
dataset delete --dataset copy --yes
agreement ratings.csv
agreement ON
pairwise verdicts.csv
pairwise ON
bias METRIC ON
gate ratings.csv --judge JUDGE METRIC --min-kappa 0.1 --max-failures 0.5 --random-sample
results list ON
results show ON
results items METRIC ON
results trend METRIC ON
results compare ON
results faults ON
results corrected METRIC ON
results plan --margin 0.05 METRIC ON
improve themes JUDGE METRIC ON
improve compare JUDGE METRIC ON
improve remap JUDGE METRIC ON
retrieval ON
round list ON
round progress ROUND ON
round reviewers ROUND ON
round disagreements ROUND ON
round adjudicate ROUND ON
signoff limits --min-kappa 0.1 --max-failures 0.5 METRIC ON
gate --judge JUDGE METRIC ON
signoff approve --judge JUDGE METRIC ON
signoff status ON
signoff report --judge JUDGE --out evidence METRIC ON
import few.csv ON
signoff recheck --judge JUDGE --size 10 METRIC ON
signoff more --judge JUDGE --size 10 METRIC ON
signoff seal --size 10 METRIC ON
rubric templates
rubric new Claims --template Correctness
rubric publish Claims
rubric show Claims --out rubric.yaml
rubric load rubric.yaml
rubric submit Claims
rubric request-changes Claims --comment 'Define each level.'
rubric review Claims
rubric approve Claims
rubric list
invite Expert
people edit Expert --email expert@example.com
people list
round start --name Small --size 40 --reviewer Expert RUBRIC ON
round workbook Small --reviewer Expert --out workbook.xlsx ON
round upload Small HALF_FILLED ON
round reassign Small --from Expert --to me ON
round close Small ON
people revoke Expert
people remove Expert
judge save Mine --model scripted
judge list
judge show Mine
judge try Mine METRIC ON
run start Mine --estimate METRIC ON
run start Mine --sample Sample METRIC ON
run pause RUN
run resume RUN
run wait RUN
run show RUN
run failures RUN
run retry RUN
run cancel RUN
run list
improve themes Mine --json METRIC ON > themes.json
improve revise Mine METRIC ON
improve examples Mine ITEM METRIC ON
metric guide
metric draft CRITERION --job-type rag > metric.json
metric check metric.json --job-type rag ON
metric preview metric.json --job-type rag ON
metric try metric.json --job-type rag --model scripted ON
metric save metric.json --job-type rag
bedrock doctor ACCOUNT
bedrock plan --job-type rag METRIC EVALUATOR ACCOUNT --out jobs ON
bedrock submit --name nightly --trial --sample Sample --job-type rag METRIC EVALUATOR ACCOUNT ON
bedrock stop nightly --wait
bedrock retry nightly
bedrock status nightly --wait
bedrock rerun nightly --wait
bedrock attach ARN --wait ON
bedrock list
import few.csv --dataset questions
knowledge-base fill BASE --dataset questions
knowledge-base fill BASE --estimate ON
knowledge-base latency BASE --calls 20 ON
knowledge-base grid BASE --calls 20 --results 3 --min-recall 0 --max-p95 60000 ON
agent import spans.jsonl --dataset traces
agent show --dataset traces
agent show chat-1 --dataset traces
agent expect tools.csv --dataset traces
agent trajectory --dataset traces
agent create 'Tool selection' --model scripted
agent change Tool_selection --model better
agent evaluators
round start --part tool_call --size 20 --rubric 'Support agent (demo)' --dataset traces
agent score 'Tool selection' --evaluator Tool_selection --sample Sample --yes --dataset traces
agent batches release TRAFFIC --before 2026-03-01 2026-03-08 --after 2026-03-08 2026-03-15
agent compare release_before release_after
agent online live TRAFFIC ROLE
agent configurations
agent turn-off live
agent turn-on live
serve
serve --team
workspace solo --yes
workspace audit
workspace backup backup.db
workspace move POSTGRES
workspace restore backup.db IN_AN_EMPTY_WORKSPACE
demo IN_AN_EMPTY_WORKSPACE""".splitlines()


def untimed() -> set[tuple[str, ...]]:
    """The commands that have no line."""
    return COMMANDS.keys() - set(map(command_of, LINES))


@contextmanager
def fakes() -> Iterator[tuple[FakeBedrock, FakeConverse]]:
    """In this block, child processes know only these servers, and none of the user's own settings."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("REVIEWKIT_", "AWS_", "OPENAI_"))}
    with (
        mock.patch.dict(os.environ, env | OFFLINE | {"AWS_ENDPOINT_URL": moto_url()}, clear=True),
        fake_aws() as bedrock,
        FakeConverse(verdict) as judge,
        FakeControl() as control,
        FakeAgentCore(control) as agentcore,
        knowledge_base.FakeKnowledgeBase() as base,
    ):
        os.environ.update(bedrock.env | judge.env | agentcore.env | base.env)
        yield bedrock, judge


def replies(label: str) -> Callable[[str], str]:
    """A model that always gives this label, but whose tenth reply cannot be read."""
    calls = itertools.count(1)

    def reply(prompt: str) -> str:
        if prompt.startswith("An LLM judge rates"):
            return f"<revised>Be strict.\n{section(prompt, 'template')}</revised>"
        return "Hm." if next(calls) == 10 else verdict(label)

    return reply


def words(ctx: Context, folder: Path, bedrock: FakeBedrock) -> dict[str, Callable[[], str]]:
    """What each word in capitals stands for, at the time when its line runs."""
    dataset, measure = shown_first(ctx)
    judge = claims.candidates(ctx, dataset.id, measure)[0]
    most_rated = max(rounds.list_rounds(ctx, dataset.id), key=lambda each: each.done)

    def half_filled() -> str:
        sheet = pd.read_excel(folder / "workbook.xlsx", engine="calamine", dtype=object)
        for each in measure.version.criteria_for("single"):
            sheet.loc[::2, f"Rating: {each.criterion.name}"] = each.criterion.scale.levels[0].label
        sheet.to_excel(folder / "filled.xlsx", index=False)
        return "filled.xlsx"

    def job_made_elsewhere() -> str:
        request = list(bedrock.jobs.values())[-1].request | {
            "jobName": "other",
            "clientRequestToken": "other",
        }
        return str(bedrock.create_evaluation_job(request)["jobArn"])

    return {
        "ON": lambda: shlex.join(["--dataset", dataset.name]),
        "METRIC": lambda: shlex.join(["--metric", measure.name]),
        "RUBRIC": lambda: shlex.join(["--rubric", measure.version.rubric.name]),
        "CRITERION": lambda: shlex.quote(measure.name),
        "JUDGE": lambda: shlex.quote(judge.name),
        "ROUND": lambda: shlex.quote(most_rated.name),
        "HALF_FILLED": half_filled,
        "RUN": lambda: str(runs.run_ids(ctx)[0]),
        "ITEM": lambda: shlex.quote(json.loads((folder / "themes.json").read_text())[0]["items"][0]),
        "ROLE": lambda: f"--role-arn {ROLE}",
        "ACCOUNT": lambda: f"--role-arn {ROLE} --s3-uri {bedrock.s3_uri}",
        "EVALUATOR": lambda: f"--evaluator {EVALUATOR}",
        "ARN": job_made_elsewhere,
        "BASE": lambda: knowledge_base.ID,
        "TRAFFIC": lambda: "--evaluator Builtin.Helpfulness --service shop.DEFAULT --log-group /aws/shop",
    }


def time_line(line: str, home: Path, folder: Path) -> tuple[float, int]:
    """Seconds and peak megabytes. `serve` counts until its first answer."""
    line, _, out = line.partition(" > ")
    arguments, env = shlex.split(line), os.environ | {"REVIEWKIT_HOME": str(home)}
    start = time.perf_counter()
    if arguments[0] == "serve":
        with Server(home, *arguments[1:]) as server, peak_memory(server.process.pid) as memory:
            return time.perf_counter() - start, max(memory)
    with (folder / (out or "out.txt")).open("w") as file:
        process = subprocess.Popen([*COMMAND, *arguments], env=env, cwd=folder, stdout=file, stderr=PIPE)
        with peak_memory(process.pid) as memory:
            _, said = process.communicate()
    took = time.perf_counter() - start
    assert process.returncode == 0, f"{line}\n{said.decode()}{Path(file.name).read_text()[-2000:]}"
    return took, max(memory)


def time_commands(ctx: Context, shape: Shape) -> dict[str, tuple[float, int]]:
    """`shape` sizes the traces that are imported."""
    assert not untimed(), f"These commands have no line: {untimed()}"
    found = {}
    with TemporaryDirectory() as scratch, fakes() as (bedrock, judge), ExitStack() as stack:
        folder = Path(scratch)
        (folder / "spans.jsonl").write_bytes(traces_file(shape))
        (folder / "tools.csv").write_bytes(expected_tools_file(shape))
        few = (f"{n}?,No.,Nothing is covered.,No." for n in range(40))
        (folder / "few.csv").write_text("\n".join(["question,answer,passages,reference", *few]))
        judge.script = replies(shown_first(ctx)[1].criterion.scale.levels[0].label)
        known = words(ctx, folder, bedrock)
        if server := os.environ.get("TEST_POSTGRES_URL"):
            known["POSTGRES"] = lambda: shlex.quote(stack.enter_context(new_database(server)))
        for line in LINES:
            if "POSTGRES" in line and not server:
                print(f"  reviewkit {line}: not measured, since TEST_POSTGRES_URL is not set.")
                continue
            text, empty, _ = line.partition(" IN_AN_EMPTY_WORKSPACE")
            home = Path(mkdtemp(dir=folder)) if empty else ctx.settings.home
            text = re.sub(r"\b[A-Z_]{2,}\b", lambda word: known[word[0]](), text)
            took, megabytes = found[line] = time_line(text, home, folder)
            print(f"  {took:6.2f} s {megabytes:5} MB  reviewkit {line}", flush=True)
    return found


def summary(found: dict[str, tuple[float, int]]) -> list[str]:
    times = {line: took for line, (took, _) in found.items()}
    timed = COMMANDS.keys() & set(map(command_of, times))
    slowest = sorted(times, key=times.__getitem__, reverse=True)[:5]
    largest = max(found, key=lambda line: found[line][1])

    def name(line: str) -> str:
        return re.split(r" (?:-|[A-Z])", line)[0]

    return [
        f"Commands: {len(timed)} of {len(COMMANDS)} in {len(times)} lines, "
        f"median {statistics.median(times.values()):.1f} s, --help {times['--help']:.2f} s",
        "Slowest commands: " + ", ".join(f"{name(line)} {times[line]:.1f} s" for line in slowest),
        f"Most memory: {name(largest)}, {found[largest][1]:,} MB",
    ]
