"""What could act on the real world if old values were played to it."""

from collections.abc import Iterable

from peis.ontology.functionality import Port
from peis.ontology.types import Ontology
from peis.runtime.system import Advert, Status


def motion_sources(adverts: dict[str, Advert], statuses: dict[str, Status], ontology: Ontology) -> dict[str, Port]:
    """Return what is linked to an input that moves something. It need not be anyone's declared output."""
    return {
        source: Port(source.partition("/")[2], port.type)
        for owner, status in statuses.items()
        for port in (adverts[owner].functionality.inputs if owner in adverts else ())
        if ontology.moves(port.type) and (source := (status.assignment.links | status.pinned).get(port.key))
    }


def real_things(adverts: Iterable[Advert], ontology: Ontology, or_writable: bool = True) -> dict[str, str]:
    """Name the components whose ports show that they stand for devices, each with what shows it."""
    found = {}
    for advert in adverts:
        if advert.finds_devices or advert.parent:
            found[advert.parent or advert.name] = "is a bridge"
        elif any(ontology.moves(port.type) and not port.command for port in advert.functionality.inputs):
            found[advert.name] = "takes motion commands"
        elif or_writable and any(port.writable for port in advert.functionality.outputs):
            found[advert.name] = "can be commanded"
    return found
