"""The figures in "Topic Community based Temporal Expertise for Question Routing"."""

import polars as pl

SITES = ("superuser", "serverfault", "askubuntu")

# For each study: its columns, then each row's figures for each of `SITES`.
_FIGURES: dict[str, tuple[tuple[str, ...], dict[str, list[list[float]]]]] = {
    "summary": (
        ("count",),
        {
            "questions": [[145_368], [83_174], [147_323]],
            "answers": [[219_795], [136_395], [193_323]],
            "answerers": [[95_849], [56_871], [85_608]],
            "tags": [[4_754], [3_359], [2_849]],
        },
    ),
    "routers": (
        ("mrr", "p@5", "p@10"),
        {
            "random": [[0.0001, 0.0005, 0.001], [0.0001, 0.0009, 0.002], [0.0001, 0.0006, 0.001]],
            "indegree": [[0.115, 0.201, 0.278], [0.153, 0.157, 0.226], [0.050, 0.067, 0.135]],
            "zscore": [[0.140, 0.201, 0.276], [0.154, 0.181, 0.224], [0.063, 0.067, 0.135]],
            "t-mf": [[0.136, 0.217, 0.274], [0.099, 0.162, 0.274], [0.078, 0.102, 0.183]],
            "tc-qr": [[0.175, 0.273, 0.351], [0.188, 0.285, 0.358], [0.127, 0.206, 0.280]],
            "tcte-qr": [[0.227, 0.324, 0.396], [0.255, 0.335, 0.416], [0.153, 0.196, 0.328]],
        },
    ),
    "density": (
        ("density",),
        {
            "people by tags": [[0.003], [0.004], [0.004]],
            "people by topics": [[0.158], [0.187], [0.179]],
        },
    ),
    "rewiring": (
        ("real", "rewired"),
        {
            "modularity": [[0.424, 0.209], [0.450, 0.226], [0.369, 0.165]],
            "density": [[0.176, 0.212], [0.132, 0.213], [0.264, 0.246]],
            "mrr": [[0.185, 0.145], [0.174, 0.133], [0.147, 0.128]],
            "p@5": [[0.260, 0.208], [0.250, 0.190], [0.229, 0.170]],
            "p@10": [[0.345, 0.293], [0.348, 0.273], [0.338, 0.269]],
        },
    ),
    "baselines": (
        ("mrr", "p@5", "p@10"),
        {
            "indegree": [[0.116, 0.163, 0.219], [0.090, 0.145, 0.208], [0.072, 0.103, 0.205]],
            "zscore": [[0.116, 0.162, 0.218], [0.092, 0.142, 0.212], [0.079, 0.118, 0.204]],
            "t-mf": [[0.123, 0.171, 0.236], [0.112, 0.157, 0.226], [0.099, 0.144, 0.219]],
            "tc-qr (rewired)": [
                [0.134, 0.195, 0.270],
                [0.114, 0.172, 0.262],
                [0.085, 0.117, 0.209],
            ],
            "tc-qr": [[0.155, 0.227, 0.306], [0.152, 0.227, 0.314], [0.120, 0.180, 0.276]],
        },
    ),
    "algorithms": (
        ("modularity", "mrr", "p@5", "p@10"),
        {
            "louvain": [
                [0.397, 0.227, 0.324, 0.396],
                [0.413, 0.255, 0.335, 0.416],
                [0.334, 0.153, 0.196, 0.328],
            ],
            "leiden": [
                [0.427, 0.219, 0.314, 0.393],
                [0.428, 0.219, 0.338, 0.414],
                [0.354, 0.152, 0.221, 0.327],
            ],
            "greedy": [
                [0.012, 0.156, 0.223, 0.296],
                [0.013, 0.179, 0.215, 0.321],
                [0.016, 0.073, 0.094, 0.198],
            ],
        },
    ),
}


def paper_site(name: str | None) -> str | None:
    """Which of the paper's sites a name or host is, if any."""
    plain = (name or "").lower().replace(" ", "").removesuffix(".com")
    return plain if plain in SITES else None


def beside_published(study: str, table: pl.DataFrame, site: str) -> pl.DataFrame:
    """A study's table with a `paper_` column for each figure that the paper gives."""
    if study not in _FIGURES:
        return table
    columns, rows = _FIGURES[study]
    figures = {key: sites[SITES.index(site)] for key, sites in rows.items()}
    return table.with_columns(
        pl.Series(
            f"paper_{column}", [figures[key][place] if key in rows else None for key in table[:, 0]]
        )
        for place, column in enumerate(columns)
    )
