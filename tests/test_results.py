"""The inputs of the results page can be made from public files."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.datasets import longmemeval, longmemeval_item

ROOT = Path(__file__).parent.parent
PUBLISHED = ROOT / "manifests/published/2026-12-29-longmemeval-60-recall/manifest.json"


def cut(source, out):
    script = ROOT / "scripts/sixty_haystacks.py"
    return subprocess.run([sys.executable, script, source, out], capture_output=True, text=True)


@pytest.mark.slow
def test_the_sixty_haystacks_are_cut_from_a_larger_file_to_the_published_hash(data, tmp_path):
    sixty = json.loads(gzip.decompress((data / "longmemeval_s_60.json.gz").read_bytes()))
    (source := tmp_path / "s.json").write_text(json.dumps([longmemeval_item(1), *reversed(sixty)]))
    done = cut(source, tmp_path / "60.json")
    assert done.returncode == 0, done.stderr
    assert json.loads(PUBLISHED.read_text())["dataset"]["sha256"] in done.stdout


@pytest.mark.slow
def test_the_same_questions_with_other_haystacks_are_not_taken_for_the_sixty(data, tmp_path):
    done = cut(data / "longmemeval_oracle.json.gz", tmp_path / "60.json")
    assert done.returncode == 1 and "not the sha256" in done.stderr


def test_a_file_without_the_sixty_questions_is_refused(tmp_path):
    done = cut(longmemeval(tmp_path, 2), out := tmp_path / "60.json")
    assert done.returncode == 1 and "lacks 60 of the 60" in done.stderr and not out.exists()
