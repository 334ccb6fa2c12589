"""The cluster behind a sample. A recipe that routes through one defines `routed()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from fecscope import samples

if TYPE_CHECKING:
    from fecscope.core.simulate.routing import RoutedScenario


def routed_scenario(name: str) -> "RoutedScenario | None":
    recipe = import_module(f"{samples.__name__}.recipes.{samples.checked(name).replace('-', '_')}")
    routed: RoutedScenario | None = recipe.routed() if hasattr(recipe, "routed") else None
    return routed
