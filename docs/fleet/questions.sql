-- The fleet's questions, over the views `sets` and `incidents` of duckdb.sql or clickhouse.sql.
-- The same text runs on both, so it has no outer join and no function that only one of them knows.

create or replace view judged as
select *, status in ('complete', 'recovered', 'recoverable') as whole,
       -- more than a handful of forged packets could have made
       signature_status = 'ok' or total_independent > 16 as firm
from sets;

create or replace view slot_leaders as
select shred_version, slot, max(leader) as slot_leader from sets group by shred_version, slot;

-- When each host was watching. The time between two runs is no loss.
create or replace view runs as
select host, shred_version, max(identity) as own_key, min(slot) as from_slot, max(slot) as to_slot,
       min(first_arrival_ns) as from_ns, max(first_arrival_ns) as to_ns
from judged where firm and not cut group by host, shred_version, serve_started_ns;

-- A host that loses a slot's end, or a whole slot, has no row for those sets. So this starts from
-- every set that the fleet knows of, and asks of each host that was watching whether it had it.
create or replace view outcomes as
with known as (
    select shred_version, slot, fec_set_index from judged
    group by shred_version, slot, fec_set_index
    having max(firm) or min(host) <> max(host)
), watched as (
    select r.host as host, l.shred_version as shred_version, l.slot as slot
    from slot_leaders l join runs r on r.shred_version = l.shred_version
    where l.slot > r.from_slot and l.slot < r.to_slot and coalesce(l.slot_leader <> r.own_key, true)
    except
    select host, shred_version, slot from sets where capture_suspect
), facts as (
    select w.host as host, w.shred_version as shred_version, w.slot as slot,
           k.fec_set_index as fec_set_index, 1 as owed, 0 as had
    from watched w join known k on k.shred_version = w.shred_version and k.slot = w.slot
    union all
    select host, shred_version, slot, fec_set_index, 0 as owed, 1 as had from judged where whole
)
select host, shred_version, slot, fec_set_index, 1 - max(had) as lost
from facts group by host, shred_version, slot, fec_set_index having max(owed) = 1;

create or replace view lost_everywhere as
select o.slot as slot, o.fec_set_index as fec_set_index, l.slot_leader as leader, count(*) as hosts
from outcomes o join slot_leaders l on l.shred_version = o.shred_version and l.slot = o.slot
group by o.shred_version, o.slot, o.fec_set_index, l.slot_leader
having min(o.lost) = 1 and count(*) > 1
order by slot, fec_set_index;

create or replace view lost_at_one_host as
select max(case when lost = 1 then host end) as loser, slot, fec_set_index,
       count(*) - 1 as others_had_it
from outcomes group by shred_version, slot, fec_set_index
having sum(lost) = 1 and count(*) > 1
order by loser, slot, fec_set_index;

-- Percentiles are nearest-rank, rounded up to 0.1 ms, so that they need only a count for each step.
create or replace view waits as
with named as (
    select 'host' as per, host as name, whole, recoverable_after_ns from judged where not cut
    union all
    select 'leader' as per, l.slot_leader as name, j.whole, j.recoverable_after_ns
    from judged j join slot_leaders l on l.shred_version = j.shred_version and l.slot = j.slot
    where not j.cut
), steps as (
    select per, name, whole, ceil(recoverable_after_ns / 1e5) / 10 as ms, count(*) as n
    from named group by per, name, whole, ms
), ranks as (
    select *, sum(n) over (partition by per, name, whole order by ms) as up_to,
              sum(n) over (partition by per, name, whole) as among
    from steps
)
select per, name, sum(n) as set_count, sum(case when whole then 0 else n end) as never,
       min(case when whole and up_to * 2 >= among then ms end) as p50_ms,
       min(case when whole and up_to * 100 >= among * 99 then ms end) as p99_ms
from ranks group by per, name
order by per, p99_ms desc, name;

-- Did the others see it too? Two hosts saw one thing if kind and culprit agree and the times
-- overlap, give or take 2 s. What never ended lasts for as long as its host is known to have run.
create or replace view seen_by_others as
with ends as (
    select host, serve_started_ns, max(seen_ns) as last_ns from (
        select host, serve_started_ns, first_arrival_ns as seen_ns from sets
        union all
        select host, serve_started_ns, coalesce(end_ns, start_ns) as seen_ns from incidents
    ) as moments group by host, serve_started_ns
), spans as (
    select i.host as host, i.serve_started_ns as run, i.id as id, i.kind as kind, i."at" as place,
           i.severity as severity, i.summary as summary, i.start_ns as start_ns,
           coalesce(i.end_ns, e.last_ns) as until_ns, coalesce(i.leader, i.sender, i.feed) as culprit,
           -- a host's own slots are, to the others, some leader's
           case when i.kind = 'own_skipped' then 'skipped' else i.kind end as seen_as
    from incidents i join ends e on e.host = i.host and e.serve_started_ns = i.serve_started_ns
), asked as (
    select * from spans where severity <> 'info'
), witnesses as (
    select a.host as host, a.run as run, a.id as id, b.host as witness, 1 as saw
    from asked a join spans b on b.seen_as = a.seen_as
    where b.start_ns <= a.until_ns + 2e9 and a.start_ns <= b.until_ns + 2e9
      and coalesce(a.culprit = b.culprit, true)
    union all
    select a.host as host, a.run as run, a.id as id, r.host as witness, 0 as saw
    from asked a cross join runs r
    where r.from_ns <= a.start_ns + 2e9 and r.to_ns >= a.start_ns + 2e9
), counted as (
    select host, run, id, count(distinct witness) - 1 as others_watching,
           count(distinct case when saw = 1 then witness end) - 1 as others_saw_it
    from witnesses group by host, run, id
)
select a.start_ns as start_ns, a.host as host, a.kind as kind, a.place as "at", a.severity as severity,
       case when c.others_watching = 0 then 'nobody else was watching'
            when c.others_saw_it = 0 then 'only here'
            when c.others_saw_it = c.others_watching then 'everywhere'
            else 'at some' end as seen,
       c.others_saw_it as others_saw_it, c.others_watching as others_watching, a.summary as summary
from asked a join counted c on c.host = a.host and c.run = a.run and c.id = a.id
order by start_ns, host, kind;
