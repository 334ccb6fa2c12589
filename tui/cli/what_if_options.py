"""The flags of `loss` that put a question to the loss model."""

from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli.file_inputs import names_files
from fecscope.tui.cli.live_inputs import live_flags
from fecscope.tui.cli.options import SHAPE, SHARE, Whole, together

if TYPE_CHECKING:
    from fecscope.core.analysis.loss.measured import Loss
    from fecscope.core.analysis.loss.model import WhatIf

_BLOCK_SHREDS = 800

what_if_options = together(
    click.option(
        "--hop-loss", type=SHARE, help="What if each hop lost this share? [default: as measured]"
    ),
    click.option(
        "--depth",
        type=Whole(1, 64),
        metavar="HOPS",
        help="Hops from the leader: 1 to Turbine's root, 2 to its first layer. [default: 1]",
    ),
    click.option(
        "--shape",
        "shapes",
        type=SHAPE,
        multiple=True,
        help="A k:m to try. May repeat. [default: the commonest seen, or 32:32]",
    ),
    click.option(
        "--block-shreds",
        type=Whole(1, 2**20),
        metavar="N",
        help=f"Data shreds in a block. [default: {_BLOCK_SHREDS}]",
    ),
    click.option(
        "--target", type=SHARE, help="Find the m that fails at most this often, as in 1e-6."
    ),
    click.option(
        "--variable-shapes", is_flag=True, help="Hold the older shapes, from 1:17, against 32:32."
    ),
)


def _asks(given: dict[str, Any]) -> bool:
    valued = any(given[name] is not None for name in ("hop_loss", "block_shreds", "target"))
    return bool(valued or given["shapes"] or given["variable_shapes"])


def check_question(given: dict[str, Any]) -> bool:
    """Refuses flags that cannot be answered, before any reading. Returns whether there is input."""
    has_input = bool(names_files(given) or live_flags(given) or given["duration"])
    if given["hop_loss"] is None:
        if given["depth"]:
            raise InputError("--depth needs --hop-loss: a capture measures all hops together")
        if not has_input:
            raise InputError(
                "name a capture to measure, --sample NAME or -i INTERFACE, "
                "or give a loss rate, as in --hop-loss 15%"
            )
    return has_input


def question_from(given: dict[str, Any], measured: "Loss | None") -> "WhatIf | None":
    """None if nothing was asked, or there is no loss rate to go by."""
    from fecscope.core.analysis.loss.model import FIXED_SHAPE, WhatIf
    from fecscope.tui.cli.printing import warn

    if not _asks(given):
        return None
    loss = given["hop_loss"]
    if loss is None and measured:
        loss = measured.total.loss
    if loss is None:
        warn("no loss could be measured, so the what-if needs --hop-loss")
        return None
    seen = [(shape.k, shape.m) for shape in measured.shapes()] if measured else []
    return WhatIf(
        loss=loss,
        depth=given["depth"] or 1,
        block_shreds=given["block_shreds"] or _BLOCK_SHREDS,
        shapes=given["shapes"] or (seen[0] if seen else FIXED_SHAPE,),
        target=given["target"],
        measured=given["hop_loss"] is None,
        with_variable_shapes=given["variable_shapes"],
    )
