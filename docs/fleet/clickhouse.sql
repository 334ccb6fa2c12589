-- The tables that hosts load their records into. Fields that no question reads are skipped when
-- loading: add a column of a field's name to keep it.
-- Loading a file twice does no harm, since a row replaces any with the same key.

create table if not exists set_rows (
    host LowCardinality(String),
    identity LowCardinality(Nullable(String)),
    serve_started_ns Int64 codec(ZSTD),
    leader LowCardinality(Nullable(String)),
    shred_version UInt16 codec(ZSTD),
    slot UInt64 codec(Delta, ZSTD),
    fec_set_index UInt32 codec(ZSTD),
    signature Nullable(String) ephemeral,
    -- Tells two versions of a set apart, in 4 bytes.
    edition UInt32 default xxHash32(ifNull(signature, '')) codec(ZSTD),
    status LowCardinality(String),
    total_independent UInt16 codec(ZSTD),
    signature_status LowCardinality(String),
    first_arrival_ns Nullable(Int64) codec(Delta, ZSTD),
    recoverable_after_ns Nullable(Int64) codec(T64, ZSTD),
    stray Bool codec(ZSTD),
    cut Bool codec(ZSTD),
    capture_suspect Bool codec(ZSTD),
    -- Not by slot or arrival: a forged slot must make no partition, and a gap has no time.
    loaded Date default today() codec(ZSTD)
) engine = ReplacingMergeTree
partition by loaded
order by (slot, fec_set_index, shred_version, edition, host, serve_started_ns, status)
ttl loaded + interval 30 day
settings ttl_only_drop_parts = 1;

create table if not exists incident_rows (
    host LowCardinality(String),
    serve_started_ns Int64,
    id UInt64,
    revision UInt64,
    kind LowCardinality(String),
    "at" LowCardinality(String),
    severity LowCardinality(String),
    start_ns Int64,
    end_ns Nullable(Int64),
    first_slot Nullable(UInt64),
    last_slot Nullable(UInt64),
    leader Nullable(String),
    sender Nullable(String),
    feed Nullable(String),
    summary String codec(ZSTD),
    evidence String codec(ZSTD)
) engine = ReplacingMergeTree(revision)
order by (host, serve_started_ns, id);

create or replace view sets as select * from set_rows final where not stray;
create or replace view incidents as select * from incident_rows final;
