"""Cuts the 60 haystacks of docs/results.md and of the published runs out of LongMemEval S.

    python scripts/sixty_haystacks.py longmemeval_s_cleaned.json longmemeval_s_60.json

It exits 1 if what it wrote is not, byte for byte, the file that was measured.
"""

import hashlib
import json
import sys
from pathlib import Path

from crossjudge.bench.files.jsonstream import json_records
from crossjudge.bench.files.text import TextFile
from crossjudge.manifests import CrossjudgeError

SHA256 = "b2d91b6e4e78de15b438fe81ba8865feead5fed7c58a668c7ce4d7414ece6441"
# Ten of each type, in the order of the file that was measured.
QUESTION_IDS = """
    e47becba 58bf7951 c5e8278d 6ade9755 8ebdbe50 21436231 001be529 311778f1 0862e8bf_abs f4f1d8a4_abs
    0a995998 dd2973ad gpt4_a56e767c gpt4_2f8be40d 7024f17c gpt4_2ba83207 88432d0a_abs 8a2466db 75832dbd
    0edc2aef 35a27287 caf03d32 38146c39 505af2f5 75f70248 1c0ddc50 0a34ad58 92a0aa75 c18a7dc8
    ba358f49_abs gpt4_e072b769 0db4c65d gpt4_6dc9b45b 370a8ff4 gpt4_f420262c gpt4_1e4a8aec gpt4_f420262d
    gpt4_76048e76 gpt4_8c8961ae gpt4_78cf46a3 852ce960 4d6b87c8 08e075c7 2698e78f e493bb7c 618f13b2
    b01defab 0e4e4c46 69fee5aa 6aeb4375_abs 7161e7e2 4c36ccef 6ae235be ceb54acb 488d3006 3249768e
    7a8d0b71 a40e080f 41275add 28bcfaac
""".split()  # noqa: SIM905


def main(source: Path, out: Path) -> None:
    if out.exists():
        sys.exit(f"{out} exists already. Name a new file.")
    items = (item for _, item in json_records(source, TextFile(source)) if isinstance(item, dict))
    found = {item["question_id"]: item for item in items if item.get("question_id") in QUESTION_IDS}
    if missing := [name for name in QUESTION_IDS if name not in found]:
        sys.exit(
            f"{source} lacks {len(missing)} of the 60 questions, such as {missing[0]}. Give LongMemEval S."
        )
    written = json.dumps([found[name] for name in QUESTION_IDS], ensure_ascii=False).encode()
    out.write_bytes(written)
    if hashlib.sha256(written).hexdigest() != SHA256:
        sys.exit(
            f"{out} has the 60 questions, but not the sha256 of the file that was measured. Its figures may "
            "differ, and `rerun` will refuse it. Try the other release of LongMemEval S."
        )
    print(f"{out} is the file that was measured: its sha256 is {SHA256}.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(*map(Path, sys.argv[1:]))
    except CrossjudgeError as error:
        sys.exit(str(error))
