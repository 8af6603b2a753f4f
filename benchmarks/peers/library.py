"""Evaluation libraries, each asked for those of the six metrics that it has."""

from benchmarks.peers.dense import load

RANX_NAMES = ["Precision", "Recall", "F1", "MRR", "MAP", "NDCG"]
TREC_NAMES = {"Precision": "P", "Recall": "recall", "MAP": "map_cut", "NDCG": "ndcg_cut"}


def sklearn(topk, preds, truth):
    """Only the largest K, since each call sorts the whole matrix again."""
    from sklearn.metrics import top_k_accuracy_score

    scores, k = load(preds), max(topk)
    return {f"Recall@{k}": top_k_accuracy_score(load(truth), scores, k=k, labels=range(scores.shape[1]))}


def torchmetrics(topk, preds, truth):
    import torch
    from torchmetrics.classification import MulticlassAccuracy

    scores, labels = torch.from_numpy(load(preds)), torch.from_numpy(load(truth))
    metrics = {k: MulticlassAccuracy(scores.shape[1], k, "micro", validate_args=False) for k in topk}
    for batch in zip(scores.split(1024), labels.split(1024), strict=True):
        for metric in metrics.values():
            metric.update(*batch)
    return {f"Recall@{k}": metric.compute().item() for k, metric in metrics.items()}


def column(path, name):
    import pyarrow.parquet as pq

    return enumerate(pq.ParquetFile(path).read([name])[name].to_pylist())


def read_run(path):
    lists = column(path, "ranking")
    return {str(row): {str(item): -float(rank) for rank, item in enumerate(ids)} for row, ids in lists}


def read_qrels(path):
    return {str(row): {str(label): 1} for row, label in column(path, "label")}


def pytrec_eval(topk, preds, truth=None):
    from pytrec_eval import RelevanceEvaluator, parse_qrel, parse_run

    if truth:
        with open(preds) as run_file, open(truth) as qrels_file:
            run, qrels = parse_run(run_file), parse_qrel(qrels_file)
    else:
        run, qrels = read_run(preds), read_qrels(preds)
    names = {f"{ours}@{k}": f"{theirs}_{k}" for ours, theirs in TREC_NAMES.items() for k in topk}
    rows = RelevanceEvaluator(qrels, set(names.values())).evaluate(run).values()
    return {ours: sum(row[theirs] for row in rows) / len(rows) for ours, theirs in names.items()}


def ranx_names(topk):
    return {f"{name}@{k}".lower(): f"{name}@{k}" for name in RANX_NAMES for k in topk}


def ranx(topk, preds):
    from ranx import Qrels, Run, evaluate

    names = ranx_names(topk)
    values = evaluate(Qrels(read_qrels(preds)), Run(read_run(preds)), list(names))
    return {ours: float(values[theirs]) for theirs, ours in names.items()}


def ranx_compare(topk, baseline, candidate, truth):
    from ranx import Qrels, Run, compare

    names = ranx_names(topk)
    runs = [Run(read_run(path), name=path) for path in (baseline, candidate)]
    values = compare(Qrels(read_qrels(truth)), runs, list(names), stat_test="student").results[candidate]
    return {ours: float(values[theirs]) for theirs, ours in names.items()}
