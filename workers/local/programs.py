"""Fetches real programs from conda-forge into the user's cache."""

import hashlib
import os
import sys
from pathlib import Path

import platformdirs

from kubetempo.problems import Problem
from workers.local.locks import exclusive

HELM = ("kubernetes-helm 4.2.*",)
KUBERNETES = ("etcd >=3.4.16", "kubernetes-server 1.34.*", "kubernetes-client 1.34.*")
POSTGRES = ("postgresql 18.*",)
TEMPORAL = ("temporalio-cli >=1.7,<2",)


def cache_folder(*, for_all_users: bool = False) -> Path:
    usual = platformdirs.site_cache_path if for_all_users else platformdirs.user_cache_path
    return Path(os.environ.get("KUBETEMPO_CACHE_DIR") or usual("kubetempo"))


async def fetch(packages: tuple[str, ...], *, for_all_users: bool = False) -> Path:
    """Install the packages unless they are there, and return the folder of their programs."""
    cache = cache_folder(for_all_users=for_all_users)
    if for_all_users:
        cache.mkdir(mode=0o755, parents=True, exist_ok=True)
    prefix = cache / hashlib.sha256(repr(packages).encode()).hexdigest()[:12]
    complete = prefix / "complete"
    if not complete.exists():
        async with exclusive(cache, wait=True):
            if not complete.exists():
                await _install(packages, prefix, cache)
                complete.touch()
    return prefix / "bin"


async def _install(packages: tuple[str, ...], prefix: Path, cache: Path) -> None:
    import rattler

    names = ", ".join(package.split()[0] for package in packages)
    print(f"Fetching {names} from conda-forge into {cache}", file=sys.stderr)
    try:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(record.size or 0 for record in records) / 1e6
        print(f"Downloading {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=True)
    except Exception as error:  # rattler's errors share no base class
        raise Problem("FetchFailed", f"cannot fetch {names} from conda-forge: {error}") from None
