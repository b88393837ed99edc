"""What to tell someone whose command has met no other process."""

from peis.net.keys import key_path
from peis.runtime.member.member import Member


def why_alone(me: Member) -> str:
    """Return a sentence to add to an error if we have met no other process, or else ""."""
    if me.node.space.peers:
        return ""
    if key_path(me.ecology).exists():
        return " No other process was reached. `peis doctor` may say why."
    return " No other process was reached. If this machine uses a granted key, set PEIS_KEY to its path."
