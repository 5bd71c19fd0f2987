"""Every known bug, found in this folder's modules."""

from ...harness.model.bug import Bug, Catalogue, rank
from ..discovery import modules_in
from .releases import RELEASES
from .triggers import anywhere

BUGS: tuple[Bug, ...] = tuple(
    sorted((bug for module in modules_in("bugs") for bug in getattr(module, "BUGS", ())), key=rank)
)


def catalogue_for(*names: str, version: str = "") -> Catalogue:
    """For the first name that is an engine's or its profile's. Empty if there is none."""
    engines = (name.removesuffix("-python") for name in names)
    engine = next((name for name in engines if name in RELEASES), "")
    own = [(bug, seen) for bug in BUGS if (seen := bug.on(engine))]
    # A bug that this release is known to have is a likelier cause than one that it had lost.
    release = version if version in RELEASES.get(engine, ()) else None
    own.sort(key=lambda it: (release or RELEASES[engine][-1]) not in it[1].versions)
    return Catalogue(engine, tuple(bug for bug, _ in own), anywhere)
