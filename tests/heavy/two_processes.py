"""Run by test_training.py: Lightning on two CPU processes. Each writes what it found to a file."""

import json
import sys
from pathlib import Path

import lightning
import torch

import trajeval
from tests.heavy.test_training import OPTIONS, ROWS
from tests.test_evaluator import LABELS, SCORES
from trajeval.torchmetrics import RankingMetrics


class Model(lightning.LightningModule):
    """Its validation scores change sign with each epoch, so rows left over from another would show."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.metrics = RankingMetrics(**OPTIONS, prefix="val_")
        self.train_metrics = self.metrics.clone(prefix="train_")
        self.epochs = []

    def training_step(self, batch):
        scores, labels, ids = batch
        self.train_metrics(scores, labels, id=ids)
        self.log_dict(self.train_metrics, on_step=True, on_epoch=True)
        return self.weight.sum()

    def validation_step(self, batch):
        scores, labels, ids = batch
        self.metrics.update(scores * (-1) ** self.current_epoch, labels, id=ids)
        self.log_dict(self.metrics)

    def on_train_epoch_end(self):
        self.epochs.append({name: value.item() for name, value in self.trainer.callback_metrics.items()})

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def main():
    rows = torch.utils.data.TensorDataset(
        torch.tensor(SCORES[:ROWS]), torch.tensor(LABELS[:ROWS]), torch.arange(ROWS)
    )
    loader, model = torch.utils.data.DataLoader(rows, batch_size=16), Model()
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=2,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    trainer.fit(model, loader, loader)

    metrics, evaluator = RankingMetrics(**OPTIONS), trajeval.Evaluator(**OPTIONS)
    if trainer.global_rank == 1:  # the other process has no rows
        metrics.update(SCORES[:ROWS], LABELS[:ROWS])
        evaluator.update(SCORES[:ROWS], LABELS[:ROWS])
    found = {
        "epochs": model.epochs,
        "lone metrics": {name: value.item() for name, value in metrics.compute().items()},
        "lone evaluator": evaluator.gather().result().loggable(),
    }
    Path(sys.argv[1], f"{trainer.global_rank}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main()
