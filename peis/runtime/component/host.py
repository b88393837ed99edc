"""Puts a component into an ecology."""

from collections.abc import Callable, Collection, Mapping

from peis.errors import Invalid
from peis.ontology.types import Ontology
from peis.runtime.component.component import Component
from peis.runtime.component.runner import Runner
from peis.runtime.member.join import join
from peis.runtime.redaction import redacted
from peis.runtime.system import Advert


async def host(
    component: Component,
    advert: Advert,
    ontology: Ontology,
    *,
    ecology: str | None = None,
    device: str | None = None,
    links: Mapping[str, str] = {},
    joined: Callable[[], object] = lambda: None,
    saves_as: str | None = None,
    from_environment: Collection[str] = (),
) -> None:
    """Join, advertise, and run the component whenever it should, until cancelled."""
    for _, mistake in advert.functionality.mistakes(ontology):
        raise Invalid(f'component "{advert.name}": {mistake}')
    async with join(advert.name, ecology=ecology, device=device, saves_as=saves_as) as me:
        runner = Runner(component, me, advert, ontology, links)
        me.shown_settings = lambda: redacted(component._settings, from_environment)
        joined()
        await runner.serve()
