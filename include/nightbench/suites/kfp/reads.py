"""Times reads of what the server already holds, as its UI sends them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from nightbench.model.measurement import Metric, Parameters
from nightbench.model.result import Omission
from nightbench.suites.kfp.calls import SKIP_COUNT, Operation
from nightbench.suites.kfp.checks import echoes, is_page_of, is_run, is_uncounted_page_of, lists
from nightbench.suites.kfp.dialects import newest_page, skipping_count
from nightbench.suites.kfp.inventory import Inventory, NothingToRead
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.transport import Check, Request

SECONDS_FOR_A_READ, BRIEF_SECONDS_FOR_A_READ = 20.0, 5.0
"""A list of a large table can take seconds, so a read ends early once its calls have taken this long."""
FEWEST_CALLS = 3
"""The warm-up included."""


@dataclass(frozen=True)
class Read:
    requests: Sequence[tuple[Request, Check]]
    """They are sent in rotation."""
    parameters: Parameters = field(default_factory=dict)


@dataclass
class ReadWorkload:
    inventory: Inventory
    name_filter: str
    reads: dict[Operation, Read] = field(default_factory=dict)
    """Those that are measured."""
    omissions: list[Omission] = field(default_factory=list)
    barred: list[Operation] = field(default_factory=list)

    @property
    def recorder(self) -> Recorder:
        return self.inventory.recorder

    def run(self, operations: Sequence[Operation], calls: int, seconds: float) -> Iterator[None]:
        """Time the reads in rotation, so that a brief slowdown affects them equally. Yields between calls."""
        self.recorder.warming_up = True
        for operation in operations:
            self._warm_up(operation)
            yield
        self.recorder.warming_up = False
        spent = {each: self.recorder.of(each)[-1].duration for each in self.reads}
        for turn in range(calls):
            going = [each for each in self.reads if turn + 1 < FEWEST_CALLS or spent[each] < seconds]
            if not (going := [each for each in going if not self.recorder.gave_up(each)]):
                return
            for operation in going:
                requests = self.reads[operation].requests
                self.recorder.call(operation, *requests[turn % len(requests)])
                spent[operation] += self.recorder.calls[-1].duration
                yield

    def size(self, operation: Operation) -> tuple[Metric, int] | None:
        """The rows that a list counts or searches, if the server tells."""
        inventory, api = self.inventory, self.inventory.dialect
        with suppress(NothingToRead):
            match SKIP_COUNT.get(operation, operation):
                case Operation.LIST_RUNS | Operation.FILTER_RUNS:
                    return _size("runs"), inventory.table(api.runs).total
                case Operation.LIST_EXPERIMENT_RUNS:
                    return _size("runs in the experiment"), inventory.table(api.runs, inventory.experiment()).total
                case Operation.LIST_EXPERIMENTS:
                    return _size("experiments"), inventory.table(api.experiments).total
                case Operation.LIST_RECURRING_RUNS:
                    return _size("recurring runs"), inventory.table(api.recurring_runs).total
                case Operation.LIST_PIPELINES | Operation.LIST_PIPELINES_PAGE:
                    return _size("pipelines"), inventory.table(api.pipelines).total
                case Operation.LIST_VERSIONS | Operation.LIST_VERSIONS_PAGE if operation in self.reads:
                    return _size("versions"), inventory.versions(inventory.pipeline_with_versions()).total
        return None

    def read(self, operation: Operation) -> Read:
        """Raises NothingToRead."""
        inventory, api = self.inventory, self.inventory.dialect
        if operation in SKIP_COUNT:
            counted, check = self.read(SKIP_COUNT[operation]), is_uncounted_page_of(api.runs)
            return replace(counted, requests=[(skipping_count(each), check) for each, _ in counted.requests])
        match operation:
            case Operation.LIST_RUNS:
                return Read([(api.list_runs(), is_page_of(api.runs))])
            case Operation.FILTER_RUNS:
                return Read([(api.list_runs(self.name_filter), is_page_of(api.runs))], {"filter": self.name_filter})
            case Operation.LIST_EXPERIMENT_RUNS:
                inventory.check_experiment()
                key = inventory.experiment()
                return Read([(api.list_runs(experiment=key), is_page_of(api.runs))], {"experiment": key})
            case Operation.GET_RUN:
                return Read([(api.get(api.runs, key), is_run(api, key)) for key in inventory.runs()])
            case Operation.LIST_EXPERIMENTS:
                return Read([(api.list_experiments(), is_page_of(api.experiments))])
            case Operation.LIST_RECURRING_RUNS:
                return Read([(api.list_recurring_runs(), is_page_of(api.recurring_runs))])
            case Operation.LIST_PIPELINES:
                return Read([(api.list_pipelines(), lists("pipelines", api.pipeline_id, 0))])
            case Operation.LIST_PIPELINES_PAGE:
                return Read([(newest_page(api.list_pipelines()), lists("pipelines", api.pipeline_id, 0))])
            case Operation.GET_PIPELINE:
                return Read([(api.pipeline("GET", key), echoes(api.pipeline_id, key)) for key in inventory.pipelines()])
            case Operation.LIST_VERSIONS:
                pipeline = inventory.pipeline_with_versions()
                return Read([(api.list_versions(pipeline), lists(api.versions, api.version_id, 1))])
            case Operation.LIST_VERSIONS_PAGE:
                request = newest_page(api.list_versions(inventory.pipeline_with_versions()))
                return Read([(request, lists(api.versions, api.version_id, 1))])
            case Operation.GET_VERSION:
                pipeline = inventory.pipeline_with_versions()
                versions = inventory.versions(pipeline).ids
                return Read([(api.version("GET", pipeline, key), echoes(api.version_id, key)) for key in versions])
        raise ValueError(f"{operation} is no read")

    def _warm_up(self, operation: Operation) -> None:
        """The first call also shows whether the login may make it."""
        try:
            read = self.read(operation)
        except NothingToRead as nothing:
            self.omissions.append(Omission(benchmark=operation.value, reason=str(nothing), failed=nothing.failed))
            return
        self.recorder.call(operation, *read.requests[0])
        if (call := self.recorder.calls[-1]).is_barred:
            self.barred.append(operation)
            self.omissions.append(Omission(benchmark=operation.value, reason=call.failure))
        else:
            self.reads[operation] = read


def _size(name: str) -> Metric:
    return Metric(name=name, unit="", alerts=False, role="size")
