"""One repository is one project, whichever agent, clone or worktree it was reached through."""

import re
from collections import defaultdict
from collections.abc import Iterable

#: A session's folder, the repository found there, and the one that its agent recorded.
Location = tuple[str | None, str | None, str | None]

_URL_HOST = re.compile(r"^(?:[a-z][a-z0-9+.-]+://[^/]+/|[^/@]+@[^/:]+:)")
_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees|\.git/worktrees)/.*")


def project_names(locations: Iterable[Location]) -> dict[Location, str | None]:
    """The last part of the repository's or folder's name, and more of it where two are alike."""
    locations = sorted(set(locations), key=str)
    repositories: dict[str, str] = {}
    for path, checkout, repository in locations:
        if repository:
            repositories |= {
                _normal(place): _normal(repository) for place in (path, checkout) if place
            }
    identities = {location: _identity(location, repositories) for location in locations}
    namesakes: dict[str, set[str]] = defaultdict(set)
    for identity in filter(None, identities.values()):
        namesakes[_tail(identity, 1)].add(identity)
    return {
        location: identity and _shortest_name(identity, namesakes[_tail(identity, 1)])
        for location, identity in identities.items()
    }


def is_in_project(wanted: str, name: str | None, path: str | None) -> bool:
    """By name in any letter case, or by a folder that holds the session's own."""
    wanted = _normal(wanted).casefold()
    folder = _normal(path or "").casefold()
    names = (name or "").casefold(), _tail(name or "", 1).casefold(), _tail(folder, 1)
    return wanted in names or f"{folder}/".startswith(f"{wanted}/")


def _identity(location: Location, repositories: dict[str, str]) -> str | None:
    path, checkout, repository = (place and _normal(place) for place in location)
    if repository or not (place := checkout or path):
        return repository
    folder = path or ""
    while folder and folder not in repositories and not checkout:
        # Only a folder inside a known repository; a repository at a drive's or home's top is not.
        folder = folder.rpartition("/")[0] if folder.count("/") > 3 else ""
    return repositories.get(folder) or repositories.get(place) or place


def _normal(place: str) -> str:
    """`owner/name` for a repository's URL; for a folder, its main worktree with `/` throughout."""
    place = _URL_HOST.sub("", place.replace("\\", "/")).rstrip("/").removesuffix(".git")
    return _WORKTREE.sub("", place) or "/"


def _shortest_name(identity: str, namesakes: set[str]) -> str:
    parts = 1
    while any(_tail(other, parts) == _tail(identity, parts) for other in namesakes - {identity}):
        parts += 1
    return _tail(identity, parts)


def _tail(identity: str, parts: int) -> str:
    return "/".join(identity.split("/")[-parts:]) or identity
