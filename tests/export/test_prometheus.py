"""A real Prometheus and its promtool, against the metrics, the queries and the shipped files."""

import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

from pytest import approx

from fecscope.core.analysis.distribution import percentile
from fecscope.core.export.metrics import WAIT_BOUNDS
from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.output import send
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.track.fec_set import NEVER_RECOVERED
from fecscope.core.units import SECOND
from tests.serving import SHIPPED, free_endpoint, get, served
from tests.support import MS, ROOT, code_blocks, json_lines, needs, report, wait_for

pytestmark = needs("prometheus", "promtool")

CALM = Conditions(loss=0.4)
ROUGH = Conditions(loss=0.5, burst=6, delay=25 * MS, repair=True)


def promtool(*arguments, **options):
    command = ["promtool", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def prometheus(folder, targets):
    """Runs on the documented configuration, and gives a function that asks a query."""
    (config,) = code_blocks("alerting.md", "yaml")
    config = re.sub(r"targets: .*", f"targets: {json.dumps(targets)}", config)
    config = config.replace("15s", "1s").replace("alerts.yml", json.dumps(f"{SHIPPED}/alerts.yml"))
    (folder / "prometheus.yml").write_text(config)
    web = free_endpoint()

    def ask(query, by=("instance",)):
        body = get(web, "/api/v1/query?" + urlencode({"query": query}))
        assert body or query == "up", f"Prometheus refuses {query}"
        return {
            " ".join(row["metric"].get(label, "") for label in by): float(row["value"][1])
            for row in (json.loads(body)["data"]["result"] if body else ())
        }

    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"]
    command = ["prometheus", *flags, f"--web.listen-address={web}"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield ask
        finally:
            process.kill()


def dashboard_queries():
    """By panel, with its variables filled in as Grafana would for all hosts."""
    panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
    return {
        panel["title"]: [
            target["expr"].replace("$instance", ".*").replace("$__rate_interval", "5m")
            for target in panel["targets"]
        ]
        for panel in panels
    }


def figures(records):
    """What the dashboard should answer, from `report`'s records alone."""
    sets = [record for record in records if not (record["cut"] or record["stray"])]
    statuses = Counter()
    for record in sets:
        statuses[record["status"]] += record["gap_shreds"] // 32 if record["gap_shreds"] else 1
    waits = sorted(r["recoverable_after_ns"] for r in sets if r["status"] not in NEVER_RECOVERED)
    margins = [r["margin_without_repair"] for r in sets if r["k"]]
    repaired = sum(r["margin"] - r["margin_without_repair"] for r in sets if r["k"])
    return {
        "statuses": statuses,
        "failed": (statuses.total() - len(waits)) / statuses.total(),
        "p99": percentile(waits, 99),
        "coverage": sum(wait <= 20 * MS for wait in waits) / statuses.total(),
        "no spare": sum(margin <= 0 for margin in margins) / len(margins),
        "repair": repaired / sum(r["total_independent"] for r in sets),
        "duplicates": sum(r["duplicates"] for r in records) / sum(r["packets"] for r in records),
    }


def traffic(seed, conditions):
    """Some sets lose all but their first shreds, beyond the reach of repair."""
    scenario = Scenario(seed=seed, duration=2 * SECOND, rate=900, fill=0.05, conditions=conditions)
    outage = Conditions(loss=0.7)
    return list(scenario.deliveries(lambda at: outage if 900 * MS < at < 1100 * MS else conditions))


def test_the_dashboards_queries_match_report_on_two_hosts(tmp_path):
    sendings = [traffic(1, CALM), traffic(2, ROUGH)]
    feeds = ("--feed", "near=src:127.0.0.1", "--feed", "idle=port:9")
    with ExitStack() as stack:
        hosts = [
            stack.enter_context(
                served("--linger", "1s", "--write", tmp_path / f"{n}.pcapng", *feeds, "--records",
                       tmp_path / f"{n}.jsonl")
            )
            for n in range(2)
        ]  # fmt: skip
        names = [str(host.metrics) for host in hosts]
        ask = stack.enter_context(prometheus(tmp_path, names))
        wait_for(lambda: ask("up") == dict.fromkeys(names, 1), 60)
        with ThreadPoolExecutor() as pool:
            counts = list(pool.map(send, sendings, [host.listen for host in hosts]))
        for host, count in zip(hosts, counts, strict=True):
            host.wait_until_closed(count)
        sent = dict(zip(names, counts, strict=True))
        wait_for(lambda: ask("sum by (instance) (fecscope_packets_total)") == sent)

        queries = dashboard_queries()
        titles = "Never recovered", "Wait", "Recovered within 20 ms", "No symbol to spare", "Repair"
        failed, p99, coverage, no_spare, repair, duplicates = (
            ask(queries[title][-1]) for title in (*titles, "Duplicates")
        )
        first = ask(queries["First with a symbol"][0], by=("instance", "feed"))
        # The traffic has ended, and each host tells of that silence.
        wait_for(lambda: ask(queries["Verdict"][0]) == dict.fromkeys(names, 3), 30)
        lasting = ask(queries["Incidents"][0], by=("instance", "kind", "at"))
        assert {f"{name} silence unknown" for name in names} <= lasting.keys()
        # A socket of our own has no host's drops, and an incident that lasts is not counted yet.
        empty = {
            query
            for each in queries.values()
            for query in each
            if not ask(f"last_over_time(({query})[2m:1s])")
        }
        assert empty <= {queries["Dropped on the host"][0], *queries["Incidents begun"]}
        statuses = ask("fecscope_sets_total > 0", by=("instance", "status"))
        promtool("check", "metrics", input=get(hosts[0].metrics))
        assert [host.stop() for host in hosts] == [0, 0]

    for n, name in enumerate(names):
        records = report(tmp_path / f"{n}.pcapng", "--linger", "1s")
        assert sum(record["packets"] for record in records) == counts[n]
        assert len(json_lines((tmp_path / f"{n}.jsonl").read_text())) == len(records)
        expected = figures(records)
        assert 0 < expected["failed"] < 0.5
        assert {key: value for key, value in statuses.items() if key.startswith(f"{name} ")} == {
            f"{name} {status}": count for status, count in expected["statuses"].items()
        }
        assert failed[name] == approx(expected["failed"])
        assert coverage[name] == approx(expected["coverage"])
        assert no_spare[name] == approx(expected["no spare"])
        assert repair[name] == approx(expected["repair"])
        assert duplicates[name] == approx(expected["duplicates"])
        below = max(bound for bound in (0, *WAIT_BOUNDS) if bound < expected["p99"])
        above = min(bound for bound in WAIT_BOUNDS if bound >= expected["p99"])
        assert below <= p99[name] * SECOND <= above
        assert [first[f"{name} {feed}"] for feed in ("near", "idle", "other")] == [1, 0, 0]
    assert repair[names[0]] == 0 < repair[names[1]]


def test_every_alert_is_documented_and_fires_in_its_test():
    promtool("check", "rules", "--lint-fatal", "alerts.yml", cwd=SHIPPED)
    promtool("test", "rules", "alerts.test.yml", cwd=SHIPPED)
    alerts = set(re.findall(r"- alert: (\w+)", (SHIPPED / "alerts.yml").read_text()))
    tests = (SHIPPED / "alerts.test.yml").read_text()
    assert alerts == set(re.findall(r"alertname: (\w+)\n.*\n +exp_alerts:\n +- exp_labels", tests))
    assert alerts <= set(re.findall(r"`(\w+)`", (ROOT / "docs/alerting.md").read_text()))
