"""A run's plan."""

from collections.abc import Iterator

from crossjudge.bench.reports.blocks import Block, Heading, Hint, Row, Table, Text
from crossjudge.bench.reports.words import dollars
from crossjudge.manifests.schemas.plan import Plan, PlannedStage
from crossjudge.manifests.text import counted


def plan_blocks(plan: Plan, *hints: Hint) -> Iterator[Block]:
    yield Heading(f"{counted(plan.questions, 'question')} on {counted(plan.histories, 'history')}")
    if not plan.stages:
        yield Text("No model is named, so the run makes no call and costs $0.")
        return
    if isinstance(plan.cost, str):
        known = dollars(plan.known_cost)
        yield Text(f"The total cost is not measured. The parts that are known come to {known}.", "caution")
    else:
        yield Text(f"Expected cost: {dollars(plan.cost)}. At most: {dollars(plan.at_most)}.")
    yield from hints
    rows: list[Row] = [
        [f"{stage.run}: " * bool(stage.run) + stage.stage, stage.model, *_figures(stage)]
        for stage in plan.stages
    ]
    rows.append([Text(cell, strong=True) for cell in ("total", "", *_figures(plan))])
    yield Table(["Stage", "model", "calls", "tokens in", "out", "expected", "at most"], rows, labels=2)
    if plan.plain_cost and plan.batch_cost is not None:
        plain, batched = dollars(plan.plain_cost), dollars(plan.batch_cost)
        yield Text(f"The cost is {plain} call by call, and {batched} with --batch, which can take days.")
    if plan.cached:
        yield Text(f"It leaves out {counted(plan.cached, 'call')} that the cache will answer.")
    yield from map(Text, plan.notes)
    yield Text('"At most" is the cost if every reply runs to its output limit.')


def _figures(part: Plan | PlannedStage) -> list[str]:
    counts = (
        n if isinstance(n, str) else f"{n:,}" for n in (part.calls, part.input_tokens, part.output_tokens)
    )
    return [*counts, dollars(part.cost), dollars(part.at_most)]
