"""Settings for a process of our own, which a library must not make. Start-up is most of a usual run."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module, util


class _WithoutExtras:
    """pyarrow imports these if it can, and pandas alone takes longer than a usual run."""

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "cloudpickle"):
            raise ModuleNotFoundError(f"trajeval runs without {name}", name=name)


def prepare(arguments: Sequence[str]) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin beside ours
    flags = {argument.partition("=")[0] for argument in arguments}
    gc.disable()
    import_module("trajeval.options")
    if "--scheduler" not in flags:  # Dask wants the libraries whole
        sys.meta_path.insert(0, _WithoutExtras())
        if flags & {"compare", "--ci", "--confidence"}:
            _load_only_compiled_scipy()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    _keep_freed_memory()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _load_only_compiled_scipy() -> None:
    """Student's t is compiled code, and the rest of `scipy.special` takes five times as long to import."""
    spec = util.find_spec("scipy.special")
    assert spec
    package = sys.modules[spec.name] = util.module_from_spec(spec)
    try:
        compiled = import_module("scipy.special._ufuncs")
        vars(package).update(stdtr=compiled.stdtr, stdtrit=compiled.stdtrit)
    except (ImportError, AttributeError):  # a SciPy that keeps them elsewhere is imported the usual way
        del sys.modules[spec.name]


def _keep_freed_memory() -> None:
    """By default glibc returns each chunk's arrays to the system, and the next chunk faults them in again."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-3, 1 << 25)  # M_MMAP_THRESHOLD
        mallopt(-1, 1 << 26)  # M_TRIM_THRESHOLD
