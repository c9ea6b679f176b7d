"""Deal the first two sentence files again: a seeded third of each label is held out from rule writing."""

import random
from pathlib import Path

FOLDER = Path(__file__).parent
HEADER = "basis\tsentence"

if __name__ == "__main__":
    files = [FOLDER / "development.tsv", FOLDER / "held_out.tsv"]
    rows = sorted({row for file in files for row in file.read_text("utf-8").splitlines()} - {HEADER})
    random.Random(7).shuffle(rows)
    rows.sort(key=lambda row: row.split("\t")[0])
    held_out = rows[::3]
    for file, kept in zip(files, ([row for row in rows if row not in held_out], held_out), strict=True):
        file.write_text("\n".join([HEADER, *kept, ""]), "utf-8", newline="\n")
