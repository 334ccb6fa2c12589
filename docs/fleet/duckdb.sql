-- The hosts' files as they lie in the folder `fleet`, plain or gzipped.
-- A line that a killed process left half written is skipped.

create or replace view sets as
select * from read_json('fleet/**/*sets*.jsonl*', format = 'newline_delimited', ignore_errors = true, columns = {
    host: 'text', identity: 'text', serve_started_ns: 'bigint', leader: 'text',
    shred_version: 'integer', slot: 'ubigint', fec_set_index: 'bigint', status: 'text',
    total_independent: 'integer', signature_status: 'text',
    first_arrival_ns: 'bigint', recoverable_after_ns: 'bigint',
    stray: 'boolean', cut: 'boolean', capture_suspect: 'boolean'})
where not stray;

create or replace view incidents as
select * from read_json('fleet/**/*incidents*.jsonl*', format = 'newline_delimited', ignore_errors = true, columns = {
    host: 'text', serve_started_ns: 'bigint', id: 'ubigint', revision: 'ubigint',
    kind: 'text', "at": 'text', severity: 'text', start_ns: 'bigint', end_ns: 'bigint',
    first_slot: 'ubigint', last_slot: 'ubigint', leader: 'text', sender: 'text', feed: 'text',
    summary: 'text', evidence: 'json'})
where host is not null
qualify row_number() over (partition by host, serve_started_ns, id order by revision desc) = 1;
