"""Measures the memory of a dense HTML export, and the time of a deeply nested text export."""

import subprocess
import sys
import tempfile
from pathlib import Path

from explorer.demo.rows import RowBuilder
from explorer.payloads.outline.outline import Outline
from explorer.payloads.sides import PayloadPair, PayloadSide
from explorer.presentation.exports import render_export
from tests.benchmarks.dense_payloads import DENSE_SHAPES, generate_dense_pair
from tests.benchmarks.diffs import RECORDS_PER_MB, generate_records, serialize_compact_json
from tests.benchmarks.measurement import (
    create_analyzed_database,
    measure_min_seconds,
    report_ratio,
    report_result,
)

TARGET_MEMORY_MB = 400
PAYLOAD_SIZE = 20_000_000
SHAPES_WITH_EMOJI = (
    "five fields of every record",
    "one wide object, all keys renamed",
    "every line of a string",
)
DEPTH = 480
MAX_OUTPUT_BYTES = 20_000_000  # ten million rows take minutes, and the peak precedes the first
# A child of this large process would inherit its peak memory, so a small process is in between.
_PEAK_MEMORY_SCRIPT = """
import os, resource, subprocess, sys, time
directory, max_bytes, *command = sys.argv[1:]
process = subprocess.Popen(command)
while process.poll() is None:
    time.sleep(0.2)
    try:
        is_complete = sum(file.stat().st_size for file in os.scandir(directory)) > int(max_bytes)
    except FileNotFoundError:  # the temporary file was renamed
        continue
    if is_complete:
        process.kill()
        process.wait()
        break
else:
    assert process.returncode == 0
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e6)
"""


def run_benchmarks(server):
    for name, texts in generate_deep_cases().items():
        pair = PayloadPair(*map(PayloadSide.from_stored, ("Before", "After"), texts))
        report_ratio(
            f"Text export at {DEPTH} levels, {name}: the panel",
            measure_min_seconds(lambda pair=pair: render_export(pair, "text"), 3),
            measure_min_seconds(lambda pair=pair: Outline(pair).get_summary(), 3),
            10,
        )
    for name in DENSE_SHAPES:
        report_export_memory(server, name, *generate_dense_pair(name, PAYLOAD_SIZE))
    for name in SHAPES_WITH_EMOJI:
        texts = (
            f'{{"title":"😀","data":{text}}}' for text in generate_dense_pair(name, PAYLOAD_SIZE)
        )
        report_export_memory(server, f"{name}, with an emoji", *texts)


def report_export_memory(server, name, before, after):
    rows = RowBuilder()
    step_id = rows.add_step(rows.add_run(), "Prompt", PayloadAtStart=before, PayloadAtEnd=after)
    peak_mb = measure_export_memory(create_analyzed_database(server, rows), step_id)
    outcome = "met" if peak_mb < TARGET_MEMORY_MB else "MISSED"
    report_result(
        f"HTML export of 20 MB, {name}",
        f"{peak_mb:.0f} MB at peak  target {TARGET_MEMORY_MB} MB: {outcome}",
    )


def generate_deep_cases():
    """Returns (before, after) texts that differ in their innermost value."""
    records = serialize_compact_json(generate_records(RECORDS_PER_MB))
    siblings = serialize_compact_json(generate_records(7))

    def nest_value(prefix, leaf):
        return f'{{{prefix}"next":' * DEPTH + leaf + "}" * DEPTH

    return {
        "data at each level": [nest_value(f'"rows":{siblings},', leaf) for leaf in "12"],
        "data at the last": [nest_value("", f"[{records},{leaf}]") for leaf in "12"],
    }


def measure_export_memory(mj_database, step_id):
    """Returns the peak resident megabytes of the `diff` command."""
    with tempfile.TemporaryDirectory() as directory:
        arguments = ["diff", step_id, "--db", mj_database.url, "-o", Path(directory, "diff.html")]
        command = [sys.executable, "-m", "explorer", *arguments]
        probe = [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, directory, str(MAX_OUTPUT_BYTES)]
        return float(subprocess.check_output([*probe, *command]))
