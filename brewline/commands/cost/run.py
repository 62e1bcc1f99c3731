"""Works out what one run uses, and what that costs.

The counts follow the state machine, and the durations are assumed.
"""

import math
from dataclasses import dataclass
from typing import assert_never

from brewline.commands.cost import prices
from brewline.load.batching import SLICE_BYTES, SLICE_FILES
from brewline.load.run import MAX_MAP_ITEMS
from brewline.memory import LEAST_MEMORY_MB
from brewline.spec.compiled import Engine, SourceKind, TableFormat
from brewline.spec.stack import PipelineSettings

LAMBDA_SECONDS = 2.0
COLD_START_SECONDS = 1.0
"""The compiled zip's imports take this long, and Lambda bills them. Every call is taken to start cold."""
LAMBDA_SECONDS_PER_FILE = 0.01
LAMBDA_SECONDS_PER_MB = 0.05
JOB_MINUTES = 3
JOB_MB_PER_MINUTE = 250
"""Each node or DPU of a job is assumed to process this many MB a minute."""
PARQUET_SHARE = 0.25

# Step Functions also charges for entering and leaving the state machine.
_START_AND_END = 2
_CALL_SECONDS = COLD_START_SECONDS + LAMBDA_SECONDS
# An Iceberg commit reads the last metadata and manifest list. It writes those and a manifest, and then copies them.
_METADATA_READS, _METADATA_WRITES = 2, 6
# A merge also searches the manifests, and is taken to write one file of the table and one of its history again.
_MERGE_READS, _MERGE_WRITES = 8, 10


@dataclass
class Usage:
    """A Usage counts what AWS charges for in one run."""

    transitions: int = 0
    invocations: int = 0
    lambda_seconds: float = 0
    s3_reads: int = 0
    s3_writes: int = 0
    job_minutes: float = 0
    scanned_mb: float = 0


def embedded_mb(settings: PipelineSettings) -> float:
    """Returns the most raw input, in MB, that the embedded engine takes at once."""
    return settings.memory.embedded_bytes / 2**20


def quiet_run(files_in_raw: float = 0, upstream: int = 0) -> Usage:
    """Returns the usage of a run in which Plan finds nothing new, so that no job starts."""
    transitions = 9 + _START_AND_END + (2 + upstream if upstream else 0)
    return Usage(transitions, 2, 2 * _CALL_SECONDS, s3_reads=9, s3_writes=12 + int(files_in_raw // 1000))


def inbox_visit() -> Usage:
    """Returns what the inbox adds to a run. A note is left, listed and read, and a mark is read and renewed."""
    return Usage(s3_reads=2, s3_writes=3)


def trigger_price() -> float:
    """Returns what the small Lambda costs that starts a run for a burst of uploads."""
    return _CALL_SECONDS * LEAST_MEMORY_MB / 1024 * prices.LAMBDA_GB_SECOND + prices.LAMBDA_REQUEST


def expiring_run(files_in_raw: float = 0) -> Usage:
    """Returns the usage of a quiet run that commits the expiry of an Iceberg table's snapshots."""
    usage = quiet_run(files_in_raw)
    usage.transitions += 2
    usage.invocations += 1
    usage.lambda_seconds += _CALL_SECONDS
    usage.s3_reads += 8
    usage.s3_writes += 11
    return usage


def loading_run(
    engine: Engine,
    settings: PipelineSettings,
    files: float,
    megabytes: float,
    *,
    source_kind: SourceKind = "files",
    table_format: TableFormat = "parquet",
    merges: bool = False,
    one_batch: bool = False,
    files_in_raw: float = 0,
    upstream: int = 0,
    lookups: int = 0,
    job_minutes: float = JOB_MINUTES,
) -> Usage:
    """Returns the usage of a run that loads this many files and megabytes.

    For a query, `megabytes` is the raw size of the tables that it reads.
    """
    usage = quiet_run(files_in_raw, upstream)
    reads_files = source_kind == "files"
    batches = 1
    if reads_files and not one_batch:
        most_mb = min(
            settings.batch_bytes / 2**20, embedded_mb(settings) if engine == "embedded" else math.inf
        )
        batches = math.ceil(max(1, files / settings.batch_files, megabytes / most_mb))
    work = max(files / SLICE_FILES, megabytes * 2**20 / SLICE_BYTES) / batches
    slices = min(MAX_MAP_ITEMS, max(1, math.ceil(work)) + lookups) if reads_files else 0
    states, invocations = {"database": (2, 1), "tables": (4, 2), "files": (9 + slices, 3 + slices)}[
        source_kind
    ]
    # Each further batch goes round Plan, Planned?, WriteCheckpoint and More? again.
    usage.transitions += batches * states + (batches - 1) * 4
    usage.invocations += batches * (invocations + (engine == "embedded")) + batches - 1
    usage.s3_reads += batches * (22 + 3 * slices) + round(files) * reads_files
    usage.s3_writes += batches * (19 + 4 * slices)
    if table_format == "iceberg":
        usage.s3_reads += batches * _METADATA_READS
        usage.s3_writes += batches * _METADATA_WRITES
    if merges:
        usage.s3_reads += batches * _MERGE_READS
        usage.s3_writes += batches * _MERGE_WRITES
    passes = {"database": 0, "tables": 1, "files": 2}[source_kind] + (engine == "embedded")
    usage.lambda_seconds = (
        usage.invocations * _CALL_SECONDS
        + files * reads_files * LAMBDA_SECONDS_PER_FILE
        + megabytes * passes * LAMBDA_SECONDS_PER_MB
    )
    match engine:
        case "athena":
            usage.scanned_mb = max(prices.ATHENA_MINIMUM_MB, megabytes * PARQUET_SHARE)
        case "databrew" | "spark":
            units = settings.max_capacity if engine == "databrew" else settings.spark.dpus
            minutes = max(job_minutes, megabytes / batches / units / JOB_MB_PER_MINUTE)
            usage.job_minutes = batches * math.ceil(minutes)
        case "embedded":
            pass
        case _:
            assert_never(engine)
    return usage


def price(usage: Usage, engine: Engine, settings: PipelineSettings) -> dict[str, float]:
    """Returns what the usage costs in USD, by service."""
    glue_rate = prices.GLUE_FLEX_DPU_HOUR if settings.spark.flex else prices.GLUE_DPU_HOUR
    hourly = (
        settings.max_capacity * prices.DATABREW_NODE_HOUR
        if engine == "databrew"
        else settings.spark.dpus * glue_rate
    )
    return {
        "job": usage.job_minutes / 60 * hourly + usage.scanned_mb / 2**20 * prices.ATHENA_TB,
        "lambda": usage.lambda_seconds * settings.memory_mb / 1024 * prices.LAMBDA_GB_SECOND
        + usage.invocations * prices.LAMBDA_REQUEST,
        "step_functions": usage.transitions * prices.TRANSITION,
        "s3": usage.s3_reads * prices.S3_READ + usage.s3_writes * prices.S3_WRITE,
    }
