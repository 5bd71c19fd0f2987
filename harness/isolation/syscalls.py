"""The Linux calls that change a file, and which of their arguments say what."""

from typing import NamedTuple

from .observer import Verb


class Call(NamedTuple):
    verb: Verb
    paths: tuple[tuple[int | None, int], ...]
    """For each path, the positions of its folder's descriptor and of itself."""
    flags: int | None = None


ON_PATHS = {
    "open": Call("write", ((None, 0),), flags=1),
    "openat": Call("write", ((0, 1),), flags=2),
    "creat": Call("write", ((None, 0),)),
    "truncate": Call("write", ((None, 0),)),
    "unlink": Call("remove", ((None, 0),)),
    "unlinkat": Call("remove", ((0, 1),)),
    "rmdir": Call("remove", ((None, 0),)),
    "rename": Call("write", ((None, 1), (None, 0))),
    "renameat": Call("write", ((2, 3), (0, 1))),
    "renameat2": Call("write", ((2, 3), (0, 1))),
    "mkdir": Call("create", ((None, 0),)),
    "mkdirat": Call("create", ((0, 1),)),
    "mknod": Call("create", ((None, 0),)),
    "mknodat": Call("create", ((0, 1),)),
    "link": Call("create", ((None, 1),)),
    "linkat": Call("create", ((2, 3),)),
    "symlink": Call("create", ((None, 1),)),
    "symlinkat": Call("create", ((1, 2),)),
    "chmod": Call("change", ((None, 0),)),
    "fchmodat": Call("change", ((0, 1),)),
}
ON_DESCRIPTORS = ("write", "writev", "pwrite64", "pwritev", "ftruncate", "sendto", "sendmsg")
