"""The options that say how packets are judged, and the settings that they make."""

from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.options import DURATION, KEY, Parsed, decode_time, together

if TYPE_CHECKING:
    from fecscope.core.track.settings import Settings

leader_option = click.option("--leader", type=KEY, help="The leader of every slot.")
rpc_option = click.option(
    "--rpc",
    type=Parsed("url", "cluster.rpc", "parse_rpc"),
    help="An RPC server to ask, usually the host's own node: http://127.0.0.1:8899.",
)
identity_option = click.option(
    "--identity", type=KEY, help="The identity key of the watched validator."
)

tracking_options = together(
    leader_option,
    rpc_option,
    identity_option,
    click.option("--no-decode", is_flag=True, help="Do not rebuild missing shreds."),
    click.option("--no-verify", is_flag=True, help="Neither hash nor rebuild: only count."),
    decode_time,
    click.option(
        "--slow",
        type=DURATION,
        default="250ms",
        show_default=True,
        help="A set that takes longer to become recoverable is a problem.",
    ),
    click.option(
        "--linger",
        type=DURATION,
        default="10s",
        show_default=True,
        help="A set closes this long after its last new symbol.",
    ),
)


def settings_from(given: dict[str, Any], *, keep_data: bool = False) -> "Settings":
    from fecscope.core.track.settings import OneLeader, Settings

    if given["leader"] and given["no_verify"]:
        raise InputError("--leader needs the hashes that --no-verify skips: drop one of them")
    if not given["linger"]:
        raise InputError("--linger must be above 0")
    return Settings(
        leader_of=OneLeader(given["leader"]) if given["leader"] else None,
        verify=not given["no_verify"],
        decode=not given["no_decode"],
        keep_data=keep_data,
        linger=given["linger"],
        slow=given["slow"],
        decode_time=given["decode_time"],
    )
