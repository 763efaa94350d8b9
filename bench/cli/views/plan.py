"""A run's plan."""

from crossjudge.bench.cli.terminal import say, table
from crossjudge.bench.reports.words import dollars
from crossjudge.manifests.schemas.plan import Plan, PlannedStage
from crossjudge.manifests.text import counted


def show_plan(plan: Plan) -> None:
    say(
        f"{counted(plan.questions, 'question')} on {counted(plan.histories, 'history', 'histories')}\n",
        "bold",
    )
    if not plan.stages:
        return say("No model is named, so the run makes no call and costs $0.")
    rows = [[stage.stage, stage.model, *_figures(stage)] for stage in plan.stages]
    header = ["Stage", "model", "calls", "tokens in", "out", "expected", "at most"]
    table(header, [*rows, None, ["total", "", *_figures(plan)]], left=(0, 1))
    say()
    if isinstance(plan.cost, str):
        say(
            f"The total is not measured. The parts that are known come to {dollars(plan.known_cost)}.",
            "yellow",
        )
    for note in (
        *plan.notes,
        '"At most" has every reply at its output limit. The cache lowers both figures.',
    ):
        say(note)


def _figures(part: Plan | PlannedStage) -> list[str]:
    counts = (part.calls, part.input_tokens, part.output_tokens)
    return [
        *(n if isinstance(n, str) else f"{n:,}" for n in counts),
        dollars(part.cost),
        dollars(part.at_most),
    ]
