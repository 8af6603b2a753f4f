"""Run one peer and print its result as JSON: `python -m benchmarks.peers MODULE.FUNCTION K,K FILE...`."""

import json
import sys
from importlib import import_module

name, topk, *files = sys.argv[1:]
module, function = name.split(".")
metrics = getattr(import_module(f"benchmarks.peers.{module}"), function)(
    list(map(int, topk.split(","))), *files
)
# A peer that is timed in process adds its own "seconds".
timed = {"seconds": metrics.pop("seconds")} if "seconds" in metrics else {}
print(json.dumps({"metrics": metrics, **timed}))
