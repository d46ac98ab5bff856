"""The view from an installed environment, in which a path is named by its place in that environment."""

import os
import re
import zipfile
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from builder.environment.view import ABSENT, HostView, file_state
from builder.files import sha256_file, sha256_text
from builder.host.interpreter import Interpreter
from builder.requirements import name_of

PROVIDED = "$provided"  # a file that the overlay installed. It is as it was if the user has the same one, or none
_METADATA_SCAN = re.compile(r"[^/]+\.(dist|egg)-info(/entry_points\.txt)?|_builder_lookups\..*")


class OverlayView(HostView):
    """Two environments with the same files give the same names and states, wherever they lie."""

    def __init__(
        self,
        python: Interpreter,
        hidden: Collection[Path],
        wheels: Mapping[str, Path],
        toolkit: Path | None,
        search_path: Sequence[str],
        context: Sequence[str],
    ) -> None:
        """`hidden` are the user's files that a build does not see, and `wheels` what it sees in their place."""
        super().__init__()
        self._python, self._hidden, self._wheels, self._context = python, set(map(str, hidden)), wheels, context
        self._realpath = cache(os.path.realpath)
        self._hidden_folders = {str(folder) for path in hidden for folder in path.parents}
        parts = [toolkit, *sorted(toolkit.glob("targets/*"))] if toolkit else []
        parts += [folder.parent for folder in python.header_folders()]
        self._folders = {
            "$site": [str(site) for site in python.sites],
            "$prefix": [str(python.prefix)],
            "$toolkit": list(map(str, parts)),
            "$PATH": list(search_path),
        }

    def context(self) -> list[str]:
        return [*self._context, self._in_environment(str(self._python.include))]

    def names(self, path: str, root: Path) -> list[str]:
        path = self._follow(path)
        if self._is_cached(path):
            real = os.path.join(self._realpath(os.path.dirname(path)), os.path.basename(path))
            return self._overlay_names(path, os.path.relpath(real, self._realpath(str(root))))
        found = [name for each in super().names(path, root) if not self._is_scan(name := self._in_environment(each))]
        folder, program = os.path.split(path)
        if found and folder in self._folders["$PATH"]:  # the user's PATH changes from one shell to the next
            return [f"$PATH/{program}", *(found if os.path.exists(path) else [])]
        return [name for name in found if os.path.exists(path) or name not in self._folders["$PATH"]]

    def _in_environment(self, path: str) -> str:
        for alias in ("$site", "$prefix"):
            for folder in self._folders[alias]:
                if f"{path}/".startswith(f"{folder}/"):
                    return alias + path[len(folder) :]
        return path

    @staticmethod
    def _is_scan(name: str) -> bool:
        """Returns whether Python reads this of every distribution. The state of $site covers what it looks for."""
        return name.startswith("$site/") and bool(_METADATA_SCAN.fullmatch(name.removeprefix("$site/")))

    def _overlay_names(self, path: str, inner: str) -> list[str]:
        """Names a path in the root, which is `inner` from there: what the overlay installed, or what is not there."""
        in_site = re.fullmatch(r"env/lib/python[^/]+/site-packages(/.*)?", inner)
        rest = in_site[1] or "" if in_site else ""
        if in_site and (self._is_scan(f"$site{rest}") or "__pycache__" in rest):
            return []
        if not os.path.exists(path):
            if in_site:
                return [f"$site{rest}"]
            merged = re.fullmatch(r"(env|sdk/toolkit)/((?:include|lib|lib64)/.+)", inner)
            of_a_wheel = [f"$data/{os.path.basename(path)}"] if inner.startswith("env/") else []
            if not merged or (merged[1] == "env" and not self._python.is_conda):
                return of_a_wheel
            return [f"{'$prefix' if merged[1] == 'env' else '$toolkit'}/{merged[2]}", *of_a_wheel]
        if in_site and not rest:
            return ["$site"]
        if wheel := self._wheel_files.get(rest.lstrip("/") if in_site else f"data/{os.path.basename(path)}"):
            return [f"$wheel/{wheel}"]
        return [f"{PROVIDED}{rest}"] if in_site and os.path.isfile(path) else []

    @cached_property
    def _wheel_files(self) -> dict[str, str]:
        """The wheel of each file and folder that the wheels install. One outside the site is known by its last part."""
        found: dict[str, str] = {}
        for name, wheel in self._wheels.items():
            with zipfile.ZipFile(wheel) as archive:
                for member in map(Path, archive.namelist()):
                    if not member.parts[0].endswith(".data"):
                        found |= dict.fromkeys(map(str, (member, *member.parents[:-1])), name)
                    else:
                        folders = [name] if member.parts[1:2] == ("headers",) else member.parts[3:-1]
                        found |= dict.fromkeys((f"data/{last}" for last in (*folders, member.name)), name)
                        found["/".join(member.parts[2:])] = name
                    if member.name == "entry_points.txt":
                        scripts = re.findall(r"(?m)^([^\s=\[]+) *=", archive.read(str(member)).decode(errors="replace"))
                        found |= dict.fromkeys((f"data/{script}" for script in scripts), name)
        return found

    def state(self, name: str, kind: str, since: int | None = None) -> str:
        """Returns a fingerprint of what a build would now find under a recorded name."""
        alias, _, rest = name.partition("/")
        if alias == "$wheel":
            return sha256_file(self._wheels[rest]) if rest in self._wheels else ABSENT
        if alias == "$data":  # a program or a header that was looked for, and that a wheel could bring
            return "in a wheel" if f"data/{rest}" in self._wheel_files else ABSENT
        if name == "$site":
            return self._plugins() if kind == "list" else "folder"
        if name == "$site/.distributions":
            return sha256_text(*sorted(each.name for each in self._all_entries if each.name.endswith("-info")))
        if name.startswith("$site/.distribution/"):
            if name_of(os.path.basename(rest)) in self._wheels:
                return "in a wheel"
            found = self._python.distributions.get(name_of(os.path.basename(rest)))
            return found.version if found else ABSENT
        if name.startswith("$site/.module/"):
            return self._modules.get(os.path.basename(rest), ABSENT)
        if alias == "$site" and rest in self._wheel_files:
            return "in a wheel"
        folders = self._folders.get("$site" if alias == PROVIDED else alias)
        if folders is None:
            return file_state(name, kind, since)
        visible = (path for folder in folders if self.is_visible(path := f"{folder}/{rest}"))
        return next((file_state(path, kind, since) for path in visible), "no link" if kind == "link" else ABSENT)

    def is_visible(self, path: str) -> bool:
        """Returns whether the path is there, and is more than files of the distributions that are being replaced."""
        if path in self._hidden or not os.path.lexists(path):
            return False
        files = (each for each in Path(path).rglob("*") if not each.is_dir() and each.suffix != ".pyc")
        return path not in self._hidden_folders or any(str(each) not in self._hidden for each in files)

    @cached_property
    def _entries(self) -> list[Path]:
        """What a build sees at the top of the user's sites."""
        return [each for site in self._python.sites for each in sorted(site.iterdir()) if self.is_visible(str(each))]

    @cached_property
    def _all_entries(self) -> list[Path | zipfile.Path]:
        """The same, and what is at the top of the wheels."""
        return [*self._entries, *(each for wheel in self._wheels.values() for each in zipfile.Path(wheel).iterdir())]

    @cached_property
    def _modules(self) -> dict[str, str]:
        names = [*(each.name for each in self._entries), *(name for name in self._wheel_files if "/" not in name)]
        return {name.partition(".")[0]: "present" for name in names if not name.endswith("-info")}

    def _plugins(self) -> str:
        """Returns a hash of what changes a build merely by being installed: .pth files and plugins of setuptools."""
        infos = (PathDistribution(each) for each in self._all_entries if each.suffix in (".dist-info", ".egg-info"))
        points = (point for info in infos for point in info.entry_points)
        plugins = {point.value for point in points if point.group.startswith(("setuptools.", "distutils."))}
        others = (value for value in plugins if not value.startswith(("setuptools.", "setuptools:", "wheel.")))
        return sha256_text(*sorted(others), *sorted(each.name for each in self._all_entries if each.suffix == ".pth"))
