"""Looking for text in every file of a workspace."""

import subprocess

import polars as pl


def traces(folder, *texts):
    """Those of some texts that are anywhere in a folder's files, Parquet included."""
    # Closing a file drops this process's SQLite locks on it, so another process reads the bytes.
    files = [path for path in folder.rglob("*") if path.is_file()]
    tables = [path for path in files if path.suffix == ".parquet"]
    contents = subprocess.run(["cat", *files], capture_output=True, check=True).stdout
    contents += "".join(pl.read_parquet(path).write_json() for path in tables).encode()
    return {text for text in texts if text.encode() in contents}
