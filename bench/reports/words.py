"""Figures in words, the same in the terminal and on a page."""

from crossjudge.bench.scoring.rules import LATEST
from crossjudge.manifests.schemas.manifest import Latency, Manifest, Requests, Scores
from crossjudge.manifests.schemas.protocol import VerdictSource
from crossjudge.manifests.schemas.results import Cause, Cell, JudgeAudit, Reason, Results
from crossjudge.manifests.schemas.sweep import SweepManifest
from crossjudge.manifests.text import counted

IN_PLAIN_WORDS = {
    Reason.UNSTABLE: "the judges are over 5 points apart, or fewer than two have a score",
    Reason.INCOMPLETE: "the run is incomplete",
    Reason.INJECTED: "the verdicts were injected from a file, not judged here",
    Reason.IMPORTED: "the answers were imported, so they did not take the one path",
    Reason.CONTROL: "full-context is a control, exempt from the budgets",
    Reason.ONE_JUDGE: "there are fewer than two distinct judge models",
    Reason.JUDGE_IS_READER: "a judge is the reader, grading its own answers",
    Reason.BUILTIN: "the reader or a judge is a builtin rule, not a model",
    Reason.AUDIT_FAILED: "a judge failed the audit",
    Reason.AUDIT_SKIPPED: "a judge has not been through the whole audit",
    Reason.DISAGREEMENT: f"the judges disagree on over {LATEST.gate.most_disagreement * 100}% of questions",
    Reason.INVALID: f"over {LATEST.gate.most_invalid * 100}% of a judge's verdicts are invalid",
    Reason.FEW_QUESTIONS: f"there are fewer than {LATEST.gate.fewest_questions} questions",
    Reason.LOCOMO: "LoCoMo is for comparability only: its answer key has known faults",
    Reason.SAMPLE: "the dataset is the small sample that ships",
    Reason.ORACLE: "the histories hold nothing but evidence (an oracle split)",
    Reason.ERRATA: "the operator's errata left questions out",
}


CAUSES = {
    Cause.FAILED: "the system or the reader gave no answer",
    Cause.JUDGES_SPLIT: "one judge accepted the answer and another did not",
    Cause.NOT_RETRIEVED: "some of the evidence is not among the hits",
    Cause.CUT_BY_BUDGET: "the evidence was retrieved, and some of it did not fit --context-tokens",
    Cause.READER_ERRED: "the reader had what it needed",
    Cause.UNATTRIBUTED: "there are no sources to tell retrieval from reading by",
}
_FORMATS = {
    "longmemeval": "a LongMemEval file",
    "locomo": "a LoCoMo file",
    "crossjudge": "your own histories",
}
INTERVALS = {
    "wilson": "95% interval",
    "wilson-clustered": "95% interval, allowing for shared histories",
    "wilson-one-history": "95% interval, which holds for this one history alone",
}
RETRIEVAL_COLUMNS = {
    "recall@1": "R@1",
    "recall@5": "R@5",
    "recall@10": "R@10",
    "recallAny@5": "any@5",
    "recallAll@5": "all@5",
    "precision@5": "P@5",
    "ndcg@10": "nDCG@10",
    "mrr": "MRR",
}


def dollars(amount: float | str) -> str:
    if isinstance(amount, str):
        return amount
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.{0 if value >= 0.01 else 1}f} ms"


def p95_text(latency: Latency | str) -> str:
    return latency if isinstance(latency, str) else seconds(latency.p95)


def score_text(scores: Scores, name: str) -> str:
    return scores if isinstance(scores, str) else f"{scores[name]:.3f}"


def dataset_name(manifest: Manifest | SweepManifest) -> str:
    """Such as "LoCoMo, ten conversations: 200 of 1,986 questions (proportional sample, seed 0)"."""
    dataset = manifest.dataset
    questions = counted(dataset.questions, "question")
    if dataset.questions < dataset.available:
        questions = f"{dataset.questions:,} of {dataset.available:,} questions"
    if dataset.sample:
        questions += f" ({dataset.sample.method} sample, seed {dataset.sample.seed})"
    if dataset.shipped_sample:
        return f"the shipped sample: {questions}"
    scenarios = f"the scenario {', '.join(dataset.scenarios)}" if dataset.scenarios else None
    return f"{dataset.release or scenarios or _FORMATS.get(dataset.format, 'a file')}: {questions}"


def run_title(manifest: Manifest) -> str:
    if not manifest.dataset.questions:
        return f"Audit of {', '.join(judge.name for judge in manifest.judges)}"
    subject = manifest.system.name if manifest.system else f"{manifest.verdict_source} verdicts".capitalize()
    if manifest.verdict_source is VerdictSource.INJECTED:
        return f"{subject}: {counted(manifest.dataset.questions, 'question')}"
    return f"{subject} on {dataset_name(manifest)}"


def accuracies(cell: Cell) -> str:
    return " / ".join(
        "none" if s.accuracy is None else f"{s.accuracy:.1f} ({s.correct:,} of {cell.total - s.invalid:,})"
        for s in cell.judges.values()
    )


def gate_word(cell: Cell) -> str:
    return "headline" if cell.headline else "stable" if cell.stable else "not stable"


def named_cells(results: Results) -> list[tuple[str, Cell]]:
    categories = [(name + " (aside)" * (name in results.aside), c) for name, c in results.categories.items()]
    abstention = [("all abstentions", results.abstention)] if results.abstention else []
    return [("overall", results.overall), *categories, *abstention]


def what_may_be_quoted(results: Results) -> str:
    if results.overall.headline:
        return f"Headline: {accuracies(results.overall)}, by {' / '.join(results.overall.judges)}."
    if quotable := [name for name, cell in named_cells(results) if cell.headline]:
        return f"No overall headline: only {', '.join(quotable)} may be quoted."
    return "No headline: do not quote these figures as a benchmark score."


def why_not(results: Results) -> list[str]:
    """Each reason against a headline, with the cells that it bars. Those that bar them all come first."""
    cells = named_cells(results)
    barred = {reason: [name for name, cell in cells if reason in cell.reasons] for reason in Reason}
    return [
        f"{'every cell' if len(names) == len(cells) else ', '.join(names)}: {IN_PLAIN_WORDS[reason]}"
        for reason, names in sorted(barred.items(), key=lambda item: -len(item[1]))
        if names
    ]


def beside_the_cells(results: Results) -> list[str]:
    lines = []
    if len(results.categories) - len(results.aside) > 1 and None not in results.type_averaged.values():
        lines.append(
            f"Averaged over categories: {' / '.join(f'{a:.2f}' for a in results.type_averaged.values())}"
        )
    for pair in results.overall.agreement:
        agreed = pair.both + pair.neither
        if total := agreed + pair.only_a + pair.only_b:
            kappa = "undefined" if pair.kappa is None else f"{pair.kappa:.2f}"
            lines.append(f"{pair.a} and {pair.b} agree on {agreed:,} of {total:,} (kappa {kappa})")
    if corrected := results.without_faulty:
        ceiling = (
            "" if corrected.ceiling is None else f"; the faulty key allows at most {corrected.ceiling:.2f}"
        )
        faulty = counted(corrected.faulty, "faulty question")
        lines.append(f"Without the {faulty}: {accuracies(corrected.overall)}{ceiling}")
    if results.claimed:
        claimed = results.claimed.overall
        lines.append(f"Claimed by the file ({', '.join(claimed.judges)}): {accuracies(claimed)}")
    return lines


def requests_line(requests: Requests) -> str:
    return (
        f"Of {counted(requests.sent, 'request')}, {requests.failed:,} failed, "
        f"{requests.timed_out:,} timed out and {requests.degraded:,} were degraded"
    )


def audit_line(judge: str, audit: JudgeAudit) -> str:
    accepts, rejects = audit.false_accepts, audit.false_rejects
    return (
        f"{judge} {'passed' if audit.passed else 'FAILED'}, "
        f"with {accepts.errors} of {accepts.total} false accepts "
        f"and {rejects.errors} of {rejects.total} false rejects"
        + (f" ({audit.invalid} of them unreadable)" if audit.invalid else "")
    )
