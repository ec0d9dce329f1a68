-- What was sent, in chunks that each hold some records of one task. A chunk whose records have gone
-- into a larger one is replaced by an empty row, so a task's number of rows only ever grows.
CREATE TABLE IF NOT EXISTS $database.records$local $on_cluster (
    id_hash Int64,
    project LowCardinality(String),
    task_id String CODEC(ZSTD(1)),
    chunk Int64,
    is_merged Bool,
    bytes String CODEC(ZSTD(3))
)
ENGINE = $ReplacingMergeTree(is_merged)
PRIMARY KEY id_hash
ORDER BY (id_hash, project, task_id, chunk)
SETTINGS index_granularity = 256, index_granularity_bytes = 1048576, fsync_after_insert = 1, fsync_part_directory = 1;

-- The chunks that no row of `tasks` is yet known to have seen.
CREATE TABLE IF NOT EXISTS $database.pending$local $on_cluster (
    id_hash Int64,
    chunk Int64,
    is_settled Bool,
    noted_at DateTime DEFAULT now()
)
ENGINE = $ReplacingMergeTree(is_settled)
ORDER BY (id_hash, chunk)
TTL noted_at + INTERVAL 5 MINUTE DELETE WHERE is_settled
SETTINGS merge_with_ttl_timeout = 300, fsync_after_insert = 1, fsync_part_directory = 1;

-- The chunks that have been deleted, or have lost their content, for as long as a node could still hold a copy.
CREATE TABLE IF NOT EXISTS $database.erased$local $on_cluster (
    id_hash Int64,
    chunk Int64,
    is_whole Bool,
    noted_at DateTime DEFAULT now()
)
ENGINE = $ReplacingMergeTree(is_whole)
ORDER BY (id_hash, chunk)
TTL noted_at + INTERVAL 1 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- A task with its steps in one row, so that they are replaced together and need no join.
CREATE TABLE IF NOT EXISTS $database.tasks$local $on_cluster (
    day Int64,
    id_hash Int64,
    chunks_seen Int64,
    is_elsewhere Bool,
    rules Int64,
    words Array(Int64) CODEC(ZSTD(1)),

    task_id String CODEC(ZSTD(1)),
    project LowCardinality(String),
    name LowCardinality(String),
    is_agent Bool,
    agent LowCardinality(Nullable(String)),
    environment LowCardinality(Nullable(String)),
    version LowCardinality(Nullable(String)),
    session_id Nullable(String),
    user_id Nullable(String),
    started_at DateTime64(6, 'UTC'),
    duration_ms Nullable(Float64),
    outcome LowCardinality(String),
    last_received_at DateTime64(6, 'UTC'),
    running_until Nullable(DateTime64(6, 'UTC')),
    goal Nullable(String) CODEC(ZSTD(1)),
    answer Nullable(String) CODEC(ZSTD(1)),
    content_dropped Bool,
    span_count Int32,
    step_count Int32,
    llm_calls Int32,
    tool_calls Int32,
    tool_errors Int32,
    retries Int32,
    invalid_tool_calls Int32,
    checked_tool_calls Int32,
    useful_tool_results Int32,
    checked_tool_results Int32,
    llm_timeouts Int32,
    slowest_llm_call_ms Nullable(Float64),
    input_tokens Nullable(Int64),
    output_tokens Nullable(Int64),
    cache_read_tokens Nullable(Int64),
    cache_write_tokens Nullable(Int64),
    reasoning_tokens Nullable(Int64),
    cost_usd Nullable(Float64),
    unpriced_calls Int32,
    budget_exceeded Bool,
    unverified_claims Nullable(Int32),
    sample_weight Float64,
    models Array(LowCardinality(String)),
    tools Array(LowCardinality(String)),
    tags Array(String),
    meta Map(String, String) CODEC(ZSTD(1)),
    findings String CODEC(ZSTD(1)),
    root_cause LowCardinality(Nullable(String)),
    root_cause_step_id Nullable(String),
    issue Nullable(String),
    timeline String,
    finding_kinds Array(LowCardinality(String)),

    `steps.step_id` Array(String) CODEC(ZSTD(1)),
    `steps.parent_id` Array(Nullable(String)) CODEC(ZSTD(1)),
    `steps.depth` Array(Int32),
    `steps.kind` Array(LowCardinality(String)),
    `steps.name` Array(LowCardinality(String)),
    `steps.started_at` Array(DateTime64(6, 'UTC')) CODEC(Delta(8), ZSTD(1)),
    `steps.duration_ms` Array(Nullable(Float64)),
    `steps.model` Array(LowCardinality(Nullable(String))),
    `steps.provider` Array(LowCardinality(Nullable(String))),
    `steps.response_id` Array(Nullable(String)) CODEC(ZSTD(1)),
    `steps.finish_reason` Array(LowCardinality(Nullable(String))),
    `steps.first_token_ms` Array(Nullable(Float64)),
    `steps.tool_name` Array(LowCardinality(Nullable(String))),
    `steps.error` Array(Nullable(String)),
    `steps.input_tokens` Array(Nullable(Int64)) CODEC(ZSTD(1)),
    `steps.output_tokens` Array(Nullable(Int64)) CODEC(ZSTD(1)),
    `steps.cache_read_tokens` Array(Nullable(Int64)) CODEC(ZSTD(1)),
    `steps.cache_write_tokens` Array(Nullable(Int64)) CODEC(ZSTD(1)),
    `steps.reasoning_tokens` Array(Nullable(Int64)) CODEC(ZSTD(1)),
    `steps.cost_usd` Array(Nullable(Float64)),
    `steps.unpriced` Array(Bool),
    `steps.retry` Array(Bool),
    `steps.timed_out` Array(Bool),
    `steps.invalid` Array(Nullable(Bool)),
    `steps.useful` Array(Nullable(Bool)),
    `steps.duplicate_of` Array(Nullable(String)),
    `steps.notes` Array(Array(LowCardinality(String))),

    `usage.model` Array(LowCardinality(Nullable(String))),
    `usage.calls` Array(Int32),
    `usage.input_tokens` Array(Nullable(Int64)),
    `usage.output_tokens` Array(Nullable(Int64)),
    `usage.cost_usd` Array(Nullable(Float64)),
    `usage.unpriced_calls` Array(Int32),

    INDEX by_receipt toFloat64(toUnixTimestamp64Micro(last_received_at)) TYPE minmax GRANULARITY 1,
    INDEX by_running ifNull(toUnixTimestamp64Micro(running_until), 0) TYPE minmax GRANULARITY 1,
    INDEX by_id id_hash TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_word words TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_step arrayDistinct(`steps.step_id`) TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_response arrayDistinct(`steps.response_id`) TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = $ReplacingMergeTree(chunks_seen)
PRIMARY KEY (day, id_hash)
ORDER BY (day, id_hash, project, task_id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS $database.scores$local $on_cluster (
    arrival Int64,
    score_id String,
    project LowCardinality(String),
    task_id String,
    step_id Nullable(String),
    response_id Nullable(String),
    name LowCardinality(String),
    value Nullable(Float64),
    label Nullable(String),
    comment Nullable(String) CODEC(ZSTD(1)),
    source LowCardinality(String),
    created_at DateTime64(6, 'UTC'),

    INDEX by_task task_id TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = $ReplacingMergeTree(arrival)
ORDER BY (project, score_id)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1;

-- Scores whose task, step or response has not arrived. One that has found it is replaced by an empty row.
CREATE TABLE IF NOT EXISTS $database.waiting_scores$local $on_cluster (
    arrival Int64,
    targets Array(Int64),
    score_id String,
    project Nullable(String),
    task_id Nullable(String),
    step_id Nullable(String),
    response_id Nullable(String),
    name String,
    value Nullable(Float64),
    label Nullable(String),
    comment Nullable(String),
    source String,
    created_at DateTime64(6, 'UTC'),
    noted_at DateTime DEFAULT now()
)
ENGINE = $ReplacingMergeTree(arrival)
ORDER BY (ifNull(project, ''), score_id)
TTL noted_at + INTERVAL 1 DAY DELETE WHERE empty(targets)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS $database.migrations$local $on_cluster (
    version Int64,
    applied_at DateTime DEFAULT now()
)
ENGINE = $ReplacingMergeTree(applied_at)
ORDER BY version;
