"""The cost of masking a 20 MB export, against the same command with `--unmasked`,
and of collecting the redacted values of a large run.
"""

import json
import os
import tempfile
from functools import partial

from explorer.demo.rows import RowBuilder
from tests.benchmarks.diffs import generate_edit_cases
from tests.benchmarks.measurement import (
    create_analyzed_database,
    measure_medians,
    measure_seconds,
    report_ratio,
    run_cli_command,
)
from tests.benchmarks.sample_runs import add_model_call


def run_benchmarks(server):
    benchmark_exports(server)
    benchmark_large_run(server)


def benchmark_large_run(server):
    rows = RowBuilder()
    run = rows.add_run()
    for index in range(25_000):
        step = rows.add_step(run, "Prompt", TargetLogID=add_model_call(rows, index))
        parameters = [{"Name": "Pin", "Type": "Input", "Value": index}]
        if index % 1_000 == 0:
            parameters = [{"Name": "Pin", "Type": "Input", "Logged": False}]
        rows.add_step(
            run,
            "Actions",
            TargetLogID=rows.add_action_log(Params=parameters),
            InputData={"actionParams": {"Pin": f"heron-{index}"}},
        )
    mj_database = create_analyzed_database(server, rows)
    for command in ("log", "diff"):
        run_command = partial(run_cli_command, mj_database, command, step)
        masked_seconds, unmasked_seconds = measure_medians(
            partial(measure_seconds, run_command),
            partial(measure_seconds, partial(run_command, "--unmasked")),
            repeat_count=3,
        )
        report_ratio(f"{command} of one of 50,000 steps: masking", masked_seconds, unmasked_seconds)


def benchmark_exports(server):
    before, after = map(json.loads, generate_edit_cases(20)["1% of records edited"])
    rows = RowBuilder()
    run = rows.add_run()
    redacted = [{"Name": "Pin", "Type": "Input", "Logged": False}]
    rows.add_step(
        run,
        "Actions",
        TargetLogID=rows.add_action_log(Params=redacted),
        InputData={"actionParams": {"Pin": "heron-48213"}},
    )
    for payload in (before, after):
        for record in payload["records"][::100]:
            record |= {"apiKey": f"key-{record['id']}", "note": "used heron-48213"}
    step = rows.add_step(run, "Prompt", PayloadAtStart=before, PayloadAtEnd=after)
    mj_database = create_analyzed_database(server, rows)
    with tempfile.TemporaryDirectory() as directory:
        for extension in ("html", "md", "diff", "json"):
            arguments = (mj_database, "diff", step, "-o", f"{directory}/export.{extension}")
            masked_seconds, unmasked_seconds = measure_medians(
                partial(measure_cpu_seconds, *arguments),
                partial(measure_cpu_seconds, *arguments, "--unmasked"),
                repeat_count=9,
            )
            label = f"20 MB .{extension} export, secrets in 1% of records: masking"
            report_ratio(label, masked_seconds, unmasked_seconds, 1.25)


def measure_cpu_seconds(*arguments):
    start_times = os.times()
    run_cli_command(*arguments)
    return sum(os.times()[2:4]) - sum(start_times[2:4])  # the user and system time of children
