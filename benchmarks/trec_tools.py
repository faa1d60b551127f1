"""Whether ranx and trec_eval get `evaluate`'s figures from an exported task.

    python benchmarks/trec_tools.py DATA

It needs: pip install ranx pytrec_eval-terrier. ranx takes about a minute to compile.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytrec_eval
import ranx

import whoknows
from whoknows.api.research.evaluating import export_task
from whoknows.evaluation.benchmarks import BENCHMARKS

MODELS = "indegree,bm25"
#: Each figure's name in whoknows, in ranx and in trec_eval.
FIGURES = [
    ("mrr", "mrr", "recip_rank"),
    ("ndcg@10", "ndcg@10", "ndcg_cut_10"),
    *((f"p@{k}", f"hit_rate@{k}", f"success_{k}") for k in (1, 5, 10)),
]


def by_ranx(qrels: Path, run: Path) -> list[float]:
    truth, ranked = ranx.Qrels.from_file(str(qrels), "trec"), ranx.Run.from_file(str(run), "trec")
    found = ranx.evaluate(truth, ranked, [names[1] for names in FIGURES], make_comparable=True)
    return list(found.values())


def by_trec_eval(qrels: Path, run: Path) -> list[float]:
    """As `trec_eval -c`: a question with no list scores 0."""
    truth = pytrec_eval.parse_qrel(qrels.read_text().splitlines())
    judge = pytrec_eval.RelevanceEvaluator(truth, {"recip_rank", "ndcg_cut", "success"})
    found = judge.evaluate(pytrec_eval.parse_run(run.read_text().splitlines()))
    return [sum(one[names[2]] for one in found.values()) / len(truth) for names in FIGURES]


def main(data: Path) -> None:
    print("| Benchmark | Truth | Model | MRR | Gap to ranx | Gap to trec_eval |")
    print("|---|---|---|--:|--:|--:|")
    for chosen in (BENCHMARKS["devops"], BENCHMARKS["usrp"]):
        with TemporaryDirectory() as scratch:
            task, workspace = Path(scratch) / "task", Path(scratch) / "workspace"
            whoknows.import_posts(chosen.find_in(data), workspace=workspace)
            window = {"start": chosen.start, "until": chosen.until, "workspace": workspace}
            for truth in chosen.truths:
                export_task(task, models=MODELS, truth=truth, **window)
                for row in whoknows.evaluate(MODELS, truth=truth, **window).to_dicts():
                    files = task / "qrels.txt", task / "runs" / f"{row['model']}.trec"
                    ours = [row[names[0]] for names in FIGURES]
                    gaps = [
                        f"{max(abs(a - b) for a, b in zip(ours, peer(*files), strict=True)):.0e}"
                        for peer in (by_ranx, by_trec_eval)
                    ]
                    cells = [chosen.name, truth, row["model"], f"{row['mrr']:.3f}", *gaps]
                    print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
