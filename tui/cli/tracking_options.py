"""The options that say how packets are judged, and the settings that they make."""

from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.options import (
    DURATION,
    KEY,
    SLOT,
    Parsed,
    above_zero,
    cluster_option,
    counting_option,
    decode_time,
    together,
)

if TYPE_CHECKING:
    from fecscope.core.cluster.leaders import LeaderOf
    from fecscope.core.track.settings import Settings

identity_option = cluster_option(
    "--identity", type=KEY, help="The identity key of the watched validator."
)
root_option = cluster_option(
    "--root", type=SLOT, help="A slot that the cluster rooted: forks that conflict are pruned."
)
leader_options = together(
    cluster_option(
        "--rpc",
        type=Parsed("url", "cluster.rpc", "parse_rpc"),
        help="An RPC server to ask for leaders and stakes, usually the host's own node.",
    ),
    cluster_option("--leader", type=KEY, help="The leader of every slot."),
    cluster_option(
        "--schedule",
        type=click.Path(readable=False),
        metavar="FILE",
        multiple=True,
        help="Leaders from 'solana leader-schedule', an RPC reply or a map of slots. May repeat.",
    ),
    cluster_option(
        "--schedule-start", type=SLOT, help="The slot that a saved RPC reply counts from."
    ),
)

tracking_options = together(
    leader_options,
    identity_option,
    counting_option("--no-decode", is_flag=True, help="Do not rebuild missing shreds."),
    counting_option("--no-verify", is_flag=True, help="Neither hash nor rebuild: only count."),
    decode_time,
    counting_option(
        "--slow",
        type=DURATION,
        default="250ms",
        show_default=True,
        help="A set that takes longer to become recoverable is a problem.",
    ),
    counting_option(
        "--linger",
        type=DURATION,
        default="10s",
        callback=above_zero,
        show_default=True,
        help="A set closes this long after its last new symbol.",
    ),
)


def leaders_from(given: dict[str, Any], *, live: bool = False) -> "LeaderOf | None":
    """What gives a slot's leader, from the values of `leader_options`."""
    from fecscope.core.track.settings import OneLeader

    leaders: LeaderOf | None = None
    if given["leader"] and given["schedule"]:
        raise InputError("--leader names the leader of every slot: give it or --schedule")
    if given["schedule"]:
        from fecscope.core.cluster.schedule_file import read_schedule

        if "-" in given["schedule"] and "-" in given.get("inputs", ()):
            raise InputError("standard input cannot be both the schedule and the input")
        leaders = read_schedule(given["schedule"], given["schedule_start"])
    elif given["schedule_start"] is not None:
        raise InputError("--schedule-start needs --schedule FILE")
    elif given["leader"]:
        leaders = OneLeader(given["leader"])
    elif given.get("sample"):
        from fecscope.samples.leaders import sample_leaders

        leaders = sample_leaders(given["sample"])
    if given["rpc"]:
        from fecscope.core.cluster.leaders import RpcLeaders

        return RpcLeaders(given["rpc"], live, leaders)
    return leaders


def _is_live(given: dict[str, Any]) -> bool:
    from fecscope.core.sources.files.reading import is_pipe

    files = given.get("inputs")
    return any(map(is_pipe, files)) if files else not given.get("sample")


def settings_from(given: dict[str, Any], *, keep_data: bool = False) -> "Settings":
    from fecscope.core.track.settings import Settings

    if given["leader"] and given["no_verify"]:
        raise InputError("--leader needs the hashes that --no-verify skips: drop one of them")
    return Settings(
        leader_of=leaders_from(given, live=_is_live(given)),
        verify=not given["no_verify"],
        decode=not given["no_decode"],
        keep_data=keep_data,
        linger=given["linger"],
        slow=given["slow"],
        decode_time=given["decode_time"],
        identity=given["identity"],
        root=given.get("root"),
    )
