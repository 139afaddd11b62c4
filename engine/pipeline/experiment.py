"""Several runs on one trial."""

from collections.abc import Iterable

from engine.evaluation.report import RunResult
from engine.images.dataset import Dataset
from engine.methods.base import PairwiseMethod
from engine.parameters import digest
from engine.pipeline.products import Described, Indexed, Trained
from engine.pipeline.results import Result, load_result
from engine.pipeline.sources import Sources
from engine.pipeline.spec import ExperimentSpec, UploadedRun, leaves
from engine.pipeline.steps import GoalPlan, Product, Step, ready_steps, unfinished, upstream
from engine.pipeline.workspace import Workspace
from engine.ranking.ranker import Ranker

_SCRATCH_DISTANCES = 2**27  # runs go side by side while their distances, 4 bytes each, fit in this


class Experiment(GoalPlan):
    """A `Plan` that ends with a stored result for every run."""

    def __init__(
        self,
        spec: ExperimentSpec,
        dataset: Dataset,
        workspace: Workspace,
        keep_distances: bool = False,
    ) -> None:
        """`keep_distances` saves working them out again, if `full_rankings` will follow."""
        spec.check()
        self.spec = spec
        self.keep_distances = keep_distances
        self.store = workspace.store
        self.trial = trial = spec.protocol.trial(dataset)
        self.sources = Sources(trial, workspace)
        relevance = digest(
            [(item.sha256, item.pixel_hash, item.label) for item in trial.dataset],
            trial.queries.tolist(),
            trial.gallery.tolist(),
            trial.known_item,
        )
        self._results = {}
        for run in spec.runs:
            source = self.sources.of(run)
            self._results[run.name] = Result(
                self.store, digest(source.key, relevance), source, trial
            )
        super().__init__(list(self._results.values()))

    def pending(self) -> list[Step]:
        waiting = self._waiting()
        # Describing comes first, for all runs: an image that fails there leaves every run.
        needed = [product for product in unfinished(waiting) if isinstance(product, Described)]
        at_once = max(1, _SCRATCH_DISTANCES // len(self.trial.dataset) ** 2)
        return ready_steps(needed or waiting[:at_once])

    def perform(self, step: Step) -> None:
        super().perform(step)
        finished = [result for result in self._results.values() if result.makes(step)]
        if finished and not self.keep_distances:
            self._discard_scratch(finished)

    def result_files(self) -> dict[str, str]:
        """By run name. Record them: a later version of a method would look under other names."""
        return {name: result.file for name, result in self._results.items()}

    def results(self) -> list[RunResult]:
        files = self.result_files()
        return [load_result(self.store, files[run.name], run) for run in self.spec.runs]

    def full_rankings(self) -> "FullRankings":
        return FullRankings(self._results)

    def kept_files(self) -> set[str]:
        """Results, uploads, and the cached work that is worth keeping for later runs."""
        kept = {run.upload for run in leaves(self.spec.runs) if isinstance(run, UploadedRun)}
        for product in set(upstream(self._results.values())):
            if _is_kept(product):
                kept.update(product.files())
        return kept

    def _waiting(self) -> list[Result]:
        return [result for result in self._results.values() if result.missing()]

    def _discard_scratch(self, finished: Iterable[Result]) -> None:
        in_use = {product.folder for product in upstream(self._waiting())}
        for folder in {product.folder for product in upstream(finished)} - in_use:
            if folder.startswith("scratch/"):
                for file in self.store.names(folder):
                    self.store.delete(file)


class FullRankings(GoalPlan):
    """Brings back finished runs' rankers, for an export of whole rankings."""

    def __init__(self, results: dict[str, Result]) -> None:
        super().__init__([need for result in results.values() for need in result.source.needs])
        self._results = results

    def ranker(self, run_name: str) -> Ranker:
        return self._results[run_name].source.ranker


def _is_kept(product: Product) -> bool:
    if isinstance(product, Indexed):
        # Explaining a vote needs the whole index. Two images alone can be indexed at once.
        return not isinstance(product.method, PairwiseMethod)
    return isinstance(product, Described | Trained | Result)
