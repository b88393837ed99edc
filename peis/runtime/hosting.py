"""Puts a component into an ecology."""

from collections.abc import Callable, Mapping

from peis.errors import Invalid
from peis.ontology.functionality import Functionality
from peis.ontology.types import Ontology
from peis.runtime.component import Component
from peis.runtime.join import join
from peis.runtime.runner import Runner
from peis.runtime.system import Advert


async def host(
    component: Component,
    name: str,
    functionality: Functionality,
    ontology: Ontology,
    *,
    ecology: str | None = None,
    device: str | None = None,
    links: Mapping[str, str] = {},
    joined: Callable[[], object] = lambda: None,
) -> None:
    """Join under a name, advertise, and run the component whenever it should, until cancelled."""
    for _, mistake in functionality.mistakes(ontology):
        raise Invalid(f'component "{name}": {mistake}')
    async with join(name, ecology=ecology, device=device) as me:
        runner = Runner(component, me, Advert(name, functionality), ontology, links)
        joined()
        await runner.serve()
