"""Writing a baseline's predictions."""

from trajeval.api.context import Context, sources_of
from trajeval.api.running import outputs_for
from trajeval.core.errors import InputError, shown
from trajeval.core.pool import Pool
from trajeval.engine.decoding import naming_files
from trajeval.io.table import DEPTH_KEY
from trajeval.mobility.baseline_columns import chunks_of
from trajeval.mobility.baselines import NEED_THE_CURRENT_PLACE, Baselines
from trajeval.mobility.targets import Whereabouts, read_targets
from trajeval.options import Data, Options
from trajeval.options.values import BASELINES
from trajeval.reading.reading import decide_on_truth_alone, start
from trajeval.reading.rows import Input
from trajeval.render.rows import RowWriter


def run_baseline(kind: str, truth: Data, options: Options) -> list[str]:
    """Returns the notes."""
    if kind.lower() not in BASELINES:
        raise InputError(f"Unknown baseline {shown(kind)}. Choose from {', '.join(BASELINES)}.")
    if options.history is None or not options.output:
        raise InputError("A baseline needs `--history FILE`, with past visits, and `--output FILE`.")
    kind, context = kind.lower(), Context(options)
    metadata = {} if kind == "last" else {DEPTH_KEY: str(options.depth).encode()}
    with outputs_for(options, [truth]) as outputs, Pool(options.workers) as pool:
        writer = RowWriter(outputs, "--output", metadata)
        draft = decide_on_truth_alone(start(sources_of(truth=truth), options, None))
        context.require_use_of_flags([draft])
        with naming_files({Input.TRUTH: draft.holder.source}):
            where = Whereabouts.of(draft, needs_user=kind != "popular")
            rows, identity = read_targets(draft, where, pool)
            timing = context.timing(draft, where.user, where.time, kind in NEED_THE_CURRENT_PLACE)
            baselines = Baselines(timing, rows, options.online)
            baselines.inspect(needs_users=kind != "popular")
        for columns in chunks_of(baselines, identity, kind, options.depth, pool):
            writer.append(columns)
        writer.close()
    return [options.worded(note) for note in baselines.notes]
