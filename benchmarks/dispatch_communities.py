"""The communities that dispatch is measured on, each imported once into a folder of workspaces."""

from pathlib import Path

from whoknows.api.operating.importing import import_posts

#: Each one's table under the data folder, and its test window. Nothing is fitted to a window.
COMMUNITIES = {
    "bitcoin": ("messages", "2022-01-01", "2023-05-01"),
    "rust-chat": ("messages", "2021-02-01", "2021-07-01"),
    "monday": ("messages", "2025-01-01", "2026-02-15"),
    "titanium": ("messages", "2019-01-01", "2021-10-01"),
    "usrp": ("messages", "2023-06-01", "2026-06-01"),
    "physics": ("sites", "2017-07-01", "2018-01-01"),
}


def workspace_of(name, data, folder):
    path = Path(folder) / name
    if not path.exists():
        import_posts(Path(data) / COMMUNITIES[name][0] / f"{name}.parquet", workspace=path)
    return path
