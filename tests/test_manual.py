"""Every `fecscope` command in the README, the docs and the helps.

All are parsed. Those that need no interface, socket or server are run too, on synthetic files.
"""

import io
import json
import re
import shlex
import shutil
import tarfile
from functools import cache
from itertools import islice

import click
import pytest
from click.testing import CliRunner

from fecscope import samples
from fecscope.core.cluster.node_files import read_node_files
from fecscope.core.simulate.scenario import FIRST_SLOT
from fecscope.core.wire.keys import to_base58
from fecscope.tui.cli import main, printing
from tests.support import ROOT, fecscope, json_lines, make_sets

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PLACEHOLDERS = {
    "INPUT": "shreds.pcap",
    "FILE": "shreds.pcap",
    "shreds.pcap*": "shreds.pcap",
    "URL": "http://127.0.0.1:8899",
    "SLOT": str(FIRST_SLOT),
    "NAME": "worked-example",
}
CAPTURES = ("a.pcap", "b.pcap", "fra-1.pcap", "now.pcapng")
# Of a sample that is made as it plays, unless the page quotes the output.
SAMPLE_PACKETS = 500
PAGE_WIDTH = 88

FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(
    r"(?:^\$? *|[|&(] *)(?:\S+/bin/)?fecscope((?: [^|&>)#\n]*)?)(?![^|&>)#\n])", re.M
)
NUMBER = re.compile(r"\d(?:[\d,.]*\d)?")


def commands_in(code):
    found = COMMAND.findall(code.replace("\\\n", " ").replace("\\|", "|"))
    return [shlex.join(shlex.split(words)) for words in found]


def documented():
    """Each command line, with the output that is quoted under it, whose figures must be real."""
    lines, quoted = [], {}
    for page in (path.read_text() for path in PAGES):
        for language, code in FENCE.findall(page):
            if code.startswith("$ "):
                typed, _, output = code.partition("\n")
                (line,) = commands_in(typed)
                quoted[line] = output
            elif code.startswith("─"):  # a further section of the same output
                quoted[line] += code
            elif language in ("", "sh"):
                lines += commands_in(code)
        for inline, indented in re.findall(r"`([^`\n]+)`|^    (.+)", FENCE.sub("", page), re.M):
            lines += commands_in(inline or indented)
    for examples in (main.EXAMPLES, *(each.examples for each in main.cli.commands.values())):
        lines += commands_in("\n".join(examples))
    return dict.fromkeys(lines, "") | quoted


DOCUMENTED = documented()


def run(words):
    return CliRunner().invoke(main.cli, words, catch_exceptions=False)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """A folder with the files that the manual names, and the keys that go with them."""
    folder = tmp_path_factory.mktemp("manual")
    capture, listed = folder / "shreds.pcap", folder / "nodes.csv"
    traffic = ["--cluster=8", "--duration=2400ms", "--rate=100", "--fill=2%", "--loss=2%"]
    said = run(["simulate", "-o", str(capture), *traffic, f"--write-nodes={listed}"]).stderr
    keys = dict(re.findall(r"(--identity|--leader) (\w+)", said))
    listing = run(["transactions", str(capture), "--format=jsonl"]).stdout
    keys["--signature"] = json_lines(listing)[0]["signature"]
    keys["--account"] = to_base58(bytes(32))  # the system program
    for name in CAPTURES:
        shutil.copy(capture, folder / name)
    run(["decode", str(capture), "-o", str(folder / "headers.csv")])
    run(["serve", str(capture), "--metrics=off", f"--history={folder / 'night'}"])
    slots = range(FIRST_SLOT, FIRST_SLOT + 8)
    (folder / "leaders.txt").write_text("".join(f"{s} {keys['--leader']}\n" for s in slots))
    write_replies(folder, read_node_files([str(listed)]))
    with tarfile.open(folder / "slot.tar.gz", "w:gz") as archive:
        for number, shred in enumerate(make_sets()[0].shreds.data):
            (member := tarfile.TarInfo(f"d{number}")).size = len(shred)
            archive.addfile(member, io.BytesIO(shred))
    return folder, keys


def write_replies(folder, nodes):
    stakes = [(to_base58(key), stake) for key, stake in nodes.stakes[0].lamports.items()]
    replies = {
        "stakes.json": {"validators": [{"nodePubkey": k, "stake": s} for k, s in stakes]},
        "validators.json": {
            "validators": [{"identityPubkey": k, "activatedStake": s} for k, s in stakes]
        },
        "gossip.json": [
            {"identityPubkey": to_base58(key), "ipAddress": ".".join(map(str, address))}
            for key, (address,) in nodes.addresses.items()
        ],
    }
    for name, reply in replies.items():
        (folder / name).write_text(json.dumps(reply))


def filled_in(line, keys):
    words = [PLACEHOLDERS.get(word, word) for word in shlex.split(line)]
    return [
        keys[words[at - 1]] if word in ("KEY", "SIGNATURE") else word
        for at, word in enumerate(words)
    ]


def parsed(words):
    """The command's name and the values of its options. Nothing is run."""
    if not words or words[0] not in main.cli.commands:
        return None, main.cli.make_context("fecscope", words.copy()).params
    parent = click.Context(main.cli, **main.cli.context_settings)
    return words[0], main.cli.commands[words[0]].make_context(words[0], words[1:], parent).params


def is_offline(name, given):
    if any(map(given.get, ("interfaces", "listen", "rpc", "send", "metrics", "follow"))):
        return False
    reads_packets = "reader" in given and given.get("hop_loss") is None
    return bool(not reads_packets or given.get("inputs") or given.get("sample"))


@cache
def made_once(name, packets, deliveries=samples.deliveries):
    return list(islice(deliveries(name), packets))


def enough_of(name, words, quoted):
    """All of a sample whose output is quoted, both ends of one that is split, or else its start."""
    if "--split" in words and not quoted:
        return made_once(name, None)[:SAMPLE_PACKETS] + made_once(name, None)[-SAMPLE_PACKETS:]
    return made_once(name, None if quoted else SAMPLE_PACKETS)


@pytest.fixture(scope="module", autouse=True)
def forget_samples():
    yield
    made_once.cache_clear()


@pytest.mark.parametrize("line", DOCUMENTED)
def test_a_documented_command_works(line, stand_ins, tmp_path, monkeypatch):
    folder, keys = stand_ins
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "here"))
    words, quoted = filled_in(line, keys), DOCUMENTED[line]
    if line in main.cli.commands or "--help" in words:  # prose names a command without its input
        assert "Examples:" in run([*words, "--help"]).stdout
        return
    name, given = parsed(words)
    if not is_offline(name, given):
        assert not quoted, "its quoted output cannot be checked"
        return
    if name in ("serve", "check") or "-" in words:  # these need a process of their own
        piped = {"input": (folder / "shreds.pcap").read_bytes()} if "-" in words else {}
        done = fecscope(*words, **piped)
        assert done.stdout or given["records"] or given["history"]
        return

    monkeypatch.setattr(printing, "text_width", lambda: PAGE_WIDTH)
    monkeypatch.setattr(samples, "deliveries", lambda name: iter(enough_of(name, words, quoted)))
    if name == "simulate" and not given["sample"]:
        words += ["--rate=100", "--fill=0", *["--duration=400ms"] * ("--fault" not in words)]
    if name == "deadline" and quoted:  # its figures need no hashes, and its sample is long
        words.append("--no-verify")
    result = run(words)
    assert result.exit_code == 0, result.stderr
    if (name, given.get("format")) == ("incidents", "jsonl"):  # the stand-in is healthy
        assert not result.stdout
        return
    assert result.stdout or (tmp_path / "here" / given["output"]).stat().st_size
    figures = " ".join(row for row in quoted.splitlines() if "│" not in row)
    assert set(NUMBER.findall(figures)) <= set(NUMBER.findall(result.stdout))


def test_commands_are_found_wherever_they_stand():
    code = (
        'a && .venv/bin/fecscope\nb | fecscope report - >c\n"$(fecscope set \\\n 1:1)" # fecscope x'
    )
    assert commands_in(code) == ["", "report -", "set 1:1"]
    assert commands_in("fecscope_sets_total\nsystemctl start fecscope\nfecscope[parquet]") == []
    assert {line.partition(" ")[0] for line in DOCUMENTED} >= main.cli.commands.keys()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_flags_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    flags = {flag for each in main.cli.commands.values() for p in each.params for flag in p.opts}
    others = {"--help", "--config", "--dynamic-port-range", "--dest-ip-ports", "--full-rpc-api"}
    assert set(re.findall(r"`(--[a-z-]+)", text)) - flags - others == set()
