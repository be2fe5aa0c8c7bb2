"""Measure the tables of docs/performance.md again, and write them into it.

Each table lies between a comment with its command and the comment `end`. An argument such as {networks}
expands to the files of that option. With an argument such as [100,500], the command runs once for each value,
and the rows are joined. Each such part has a timeout and a memory cap.
"""

import argparse
import os
import re
import resource
import statistics
import subprocess
import sys
from pathlib import Path

DIRECTORY = Path(__file__).parent
PAGE = DIRECTORY.parent / "docs" / "performance.md"
TABLE = re.compile(r"^<!-- (\w+\.py .*?) -->\n.*?^<!-- end -->", re.MULTILINE | re.DOTALL)
ONE_THREAD = dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
TIMEOUT_SECONDS = 300
MEMORY_BYTES = 4 * 2**30


def expand_parts(command):
    """Return one command for each value in square brackets."""
    values = re.search(r"\[(.*?)\]", command)
    return [command.replace(values[0], value) for value in values[1].split(",")] if values else [command]


def run_part(command, files):
    """Return the output of one part."""
    script, *words = command.split()
    arguments = [path for word in words for path in (files[word[1:-1]] if word[0] == "{" else [word])]
    return subprocess.run(
        [sys.executable, DIRECTORY / script, *arguments],
        env=os.environ | ONE_THREAD,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
        timeout=TIMEOUT_SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES)),
    ).stdout.strip()


def join_tables(tables):
    """Keep the header of the first table, and add the geometric mean of each column named "Ratio…"."""
    if len(tables) == 1:
        return tables[0]
    lines = tables[0].splitlines() + [line for table in tables[1:] for line in table.splitlines()[2:]]
    columns = list(zip(*(line[2:-2].split(" | ") for line in lines), strict=True))
    means = [
        f"{statistics.geometric_mean(map(float, cells)):.1f}"
        if name.startswith("Ratio") and all(cells)
        else ""
        for name, _, *cells in columns
    ]
    if any(means):
        lines.append(f"| Geometric mean | {' | '.join(means[1:])} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="measure only the tables whose comment holds one of these")
    parser.add_argument("--networks", nargs="+", default=[], help="graph files for null models")
    parser.add_argument("--school", nargs=1, default=[], help="statnet's faux_mesa_high, with its attributes")
    parser.add_argument("--large", nargs=1, default=[], help="a large network, for a pseudolikelihood")
    files = vars(parser.parse_args())
    only, failures = files.pop("only"), []
    for table in TABLE.finditer(PAGE.read_text("utf-8")):
        command = table[1]
        if only and not any(word in command for word in only):
            continue
        try:
            output = join_tables([run_part(part, files) for part in expand_parts(command)])
        except subprocess.SubprocessError as error:
            failures.append(f"{command}: {error}")
            continue
        print(command, output, sep="\n", flush=True)
        new = f"<!-- {command} -->\n\n{output}\n\n<!-- end -->"
        PAGE.write_text(PAGE.read_text("utf-8").replace(table[0], new), "utf-8")
    if failures:
        sys.exit("\n".join(["These failed, and keep their old tables:", *failures]))


if __name__ == "__main__":
    main()
