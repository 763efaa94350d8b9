import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "judge_agreement.py"


@pytest.mark.slow
def test_facts_agrees_with_held_out_verdicts_and_rejects_wrong_answers(data):
    command = [sys.executable, SCRIPT, data, "--judge", "builtin/facts"]
    head, _, facts, *_ = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    agreement, specific, vague, _ = map(float, facts.strip("| ").split(" | ")[1:])
    assert "LoCoMo (n=3,528) | Wrong, specific (n=377) | Wrong, vague (n=377)" in head
    assert agreement >= 86.4
    assert max(specific, vague) <= 8


@pytest.mark.slow
def test_facts_agrees_with_people_on_the_held_out_half_of_evouna(data):
    command = [sys.executable, SCRIPT, data, "--people", "--judge", "builtin/facts"]
    head, _, facts = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    agreement, false_accepts, _ = (float(cell.split()[0]) for cell in facts.strip("| ").split(" | ")[1:])
    assert "n=7,495" in head
    assert agreement >= 91
    assert false_accepts <= 8
