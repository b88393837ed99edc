"""What may leave a site: the `export` list, narrowed by the role of the site that asks."""

from msgspec.structs import replace

import peis
from peis_devices.site.messages import KEY_LENGTH, Key, Name, is_valid, matcher


class Listing:
    """Each entry is `COMPONENT` or `COMPONENT/KEY`, in which * stands for any text."""

    def __init__(self, entries: list[str]) -> None:
        split = [(name, key or "*") for name, _, key in (each.removesuffix("/").partition("/") for each in entries)]
        for entry, (name, key) in zip(entries, split, strict=True):
            if not (is_valid(name.replace("*", "x"), Name) and is_valid(key.replace("*", "x"), Key)):
                raise peis.Invalid(f'cannot export "{entry}". Write COMPONENT or COMPONENT/KEY, with * for any text.')
        self._named: dict[str, list[str]] = {}
        for name, key in split:
            self._named.setdefault(name, []).append(key)
        self._wild = [(matcher([name]), keys) for name, keys in self._named.items() if "*" in name]

    def keys(self, name: str, outline: peis.Outline) -> list[str]:
        """A wildcard takes no import, and nothing that has no outputs, such as a bridge."""
        is_plain = outline.outputs and not outline.is_stand_in
        wild = [key for fits, keys in self._wild if is_plain and fits(name) for key in keys]
        return [*self._named.get(name, ()), *wild] if is_valid(name, Name) else []


class Share:
    """What one other site has of one component."""

    def __init__(self, name: str, outline: peis.Outline, keys: list[str], role: peis.Role | None) -> None:
        self.name, self.outline, self._role = name, outline, role
        self._fits = matcher(keys)
        self.ports = {port.key: port for port in outline.outputs}
        self.outputs = tuple(
            port for port in outline.outputs if self.may_read(port.key) or not self.lacks(port.key, is_set=True)
        )

    @property
    def is_empty(self) -> bool:
        if self.outputs or self._role is None:
            return False
        return not any(
            all(each.has_owner(self.name) for each in self._role.scopes(verb)) for verb in ("read", "command")
        )

    def is_listed(self, key: str) -> bool:
        return self._fits(key) and len(key) <= KEY_LENGTH and "/@" not in f"/{key}"

    def may_read(self, key: str) -> bool:
        role, address = self._role, f"{self.name}/{key}"
        return self.is_listed(key) and (role is None or role.may_read(address, self.ports.get(key)))

    def may_wish(self, key: str) -> bool:
        return key in self.ports and self.ports[key].writable and not self.lacks(key, is_set=True)

    def lacks(self, key: str, is_set: bool) -> str:
        """Say why it may not set a key, or call an action."""
        if not self.is_listed(key):
            return "it is not exported"
        if self._role is None:
            return "its site gives this one no `role`, so it can only be read"
        port, address = self.ports.get(key if is_set else key.rpartition("/")[0]), f"{self.name}/{key}"
        return "" if self._role.may_command(address, port) else self._role.lacks("command", address)

    @property
    def lacks_to_start(self) -> str:
        """To start a component is to command it, and all that it commands when it runs."""
        lacking = [self.lacks(port.key, is_set=True) for port in self.outputs] or ["it has no outputs"]
        if (role := self._role) and not all(role.has_type("command", port) for port in self.outline.commands):
            lacking.append(role.lacks("command", f"the type of a device that {self.name} commands"))
        return next(filter(None, lacking), "")

    def shown(self) -> peis.Outline:
        """Return its outline with only the outputs that it may know of, their types, and no task's name."""
        outline, kinds = self.outline, [port.type for port in self.outputs]
        for kind in kinds:  # grows as it goes
            if kind in outline.types and (parent := outline.types[kind].parent) and parent not in kinds:
                kinds.append(parent)
        keys = {port.key for port in self.outputs}
        return replace(
            outline,
            outputs=tuple(replace(port, writable=self.may_wish(port.key)) for port in self.outputs),
            types={kind: replace(outline.types[kind], about="") for kind in kinds if kind in outline.types},
            present={key: is_there for key, is_there in outline.present.items() if key in keys},
            tasks=(),
            commands=(),
        )
