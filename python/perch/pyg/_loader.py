"""What the two loaders share. PyTorch's samplers order the roots, and perch does the rest."""

from __future__ import annotations

import itertools
import os
import warnings
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from typing import Any

import torch
from torch.utils.data import DataLoader
from torch_geometric.data import Data, HeteroData

from perch._closing import Closing
from perch._requests import Request
from perch._splits import HoldOut, hold_out_key
from perch._views import DenseLike, Device, Ids, device_name, ids_of
from perch.batch import Batch
from perch.dataset import Dataset, Path, as_dataset
from perch.errors import InvalidError, UnsupportedError, logger
from perch.group import Group
from perch.loader import Loader
from perch.pyg._copying import ViewTracker
from perch.pyg._names import EdgeType
from perch.pyg._settings import Sampling, free_settings
from perch.pyg._source import OfData, OfDataset, Source
from perch.pyg.stores import FeatureStore, GraphStore
from perch.runtime import Runtime

_NO_PROCESSES = "perch's workers are threads"
_REFUSED = {
    "neighbor_sampler": "perch is the sampler",
    "transform_sampler_output": "perch gathers as it samples; use transform",
    "collate_fn": "use transform",
    "custom_cls": "a batch has the class of data",
    "worker_init_fn": _NO_PROCESSES,
    "multiprocessing_context": _NO_PROCESSES,
    "prefetch_factor": "the policy sets that, with plan:pipeline { prefetch = N }",
    "pin_memory_device": "use device='cuda'",
}
_USUAL_BATCH_SIZE = 1024
_HOLD_OUT = "loader.hold_out"


def _resolve(data: Any, group: Group | None) -> tuple[Any, Group | None]:
    """A Data, a HeteroData or a Dataset."""
    if isinstance(data, Data | HeteroData):
        return data, group
    if isinstance(data, Dataset | str | os.PathLike):
        return as_dataset(data), group
    is_pair = isinstance(data, Sequence) and len(data) == 2
    if not (is_pair and isinstance(data[0], FeatureStore) and isinstance(data[1], GraphStore)):
        raise UnsupportedError(
            "data must be a Data, a HeteroData, a perch dataset, or perch's FeatureStore and "
            f"GraphStore, not {data!r}"
        )
    rows, lists = (store.runtime for store in data)
    folders = [runtime.dataset.info().get("fingerprint") for runtime in (rows, lists)]
    if rows.dataset is not lists.dataset and (folders[0] is None or folders[0] != folders[1]):
        raise InvalidError("the FeatureStore and the GraphStore must be of one dataset")
    return rows.dataset, group or rows.group


def _held_out_of(data: Any) -> dict[str, Any]:
    """What a GraphStore leaves out, its loaders do too."""
    is_stores = isinstance(data, tuple | list)
    return hold_out_key(data[1].runtime.settings[_HOLD_OUT] or None) if is_stores else {}


class _Epoch(Iterator[Any]):
    """PyG's iterators have a length, which a generator lacks."""

    def __init__(self, batches: Iterator[Any], loader: Sized) -> None:
        self._batches, self._loader = batches, loader

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


class _RequestQueue:
    """An epoch's requests on their way through a runtime's workers."""

    def __init__(self, source: Source, runtime: Runtime, gpu: int) -> None:
        self.requests: deque[Request] = deque()  # whose batches have not been taken
        self._device = device_name(gpu)
        self.switch_to(source, runtime)

    def switch_to(self, source: Source, runtime: Runtime) -> None:
        self.source, self.runtime = source, runtime
        self.workers: Loader | None = None
        self._submitted = 0

    def take(self, timeout: float | None) -> Batch:
        if self.workers is None:
            self.workers = self.runtime.on_request(device=self._device)
        for request in itertools.islice(self.requests, self._submitted, None):
            self.workers._submit(request)
            self._submitted += 1
        batch = self.workers.take(timeout)
        assert batch is not None
        self.requests.popleft()
        self._submitted -= 1
        return batch

    def close(self) -> None:
        if self.workers is not None:
            self.workers.close()


class BaseLoader(DataLoader[int], Closing):
    _source: Source
    runtime: Runtime
    _link_type: EdgeType | None = None
    _epoch_of_calls = 0  # in the keys of the batches that are made by calling the loader

    def _prepare(
        self,
        data: Any,
        sampling: Sampling,
        *,
        transform: Callable[[Any], Any] | None,
        hold_out: HoldOut,
        policy: Path,
        device: Device,
        group: Group | None,
        settings: Mapping[str, Any] | None,
    ) -> None:
        self.data, self._group = _resolve(data, group)
        if sampling.is_sorted and isinstance(self.data, Dataset):
            raise InvalidError("is_sorted is for a Data or HeteroData; a dataset is sorted already")
        self.transform = transform
        self._sampling = sampling
        self._settings = {"policy": policy, "device": device} | free_settings(settings or {})
        if hold_out is not None and _HOLD_OUT in self._settings:
            raise InvalidError("hold_out is given both as an argument and in settings")
        self._settings = _held_out_of(data) | hold_out_key(hold_out) | self._settings
        self._calls = itertools.count()
        self._idle: list[Loader] = []

    def _start(self, count: int, arguments: dict[str, Any]) -> None:
        """`arguments` are the rest of PyG's, which are mostly DataLoader's."""
        for name, instead in _REFUSED.items():
            if arguments.pop(name, None) not in (None, ""):
                raise UnsupportedError(f"perch does not support {name}: {instead}")
        if arguments.pop("filter_per_worker", None) is False:
            raise UnsupportedError("perch does not support filter_per_worker=False: workers gather")
        DataLoader.__init__(self, range(count), **arguments)  # type: ignore[arg-type]
        if self.batch_sampler is None:
            raise UnsupportedError("perch does not support batch_size=None without a batch_sampler")
        self._batches = self.batch_sampler
        threads = self.num_workers
        if threads and self._settings.setdefault("threads", threads) != threads:
            raise InvalidError("num_workers and the setting 'threads' differ")
        if self.pin_memory and str(self._settings["device"]) != "cpu":
            raise InvalidError("pin_memory is for batches on the CPU, but device is not 'cpu'")
        if self.pin_memory and not torch.cuda.is_available():
            warnings.warn("pin_memory is set, but there is no GPU to pin for", stacklevel=3)
        self._open()

    def _make_source(self) -> Source:
        if isinstance(self.data, Dataset):
            return OfDataset(self.data)
        sampled_by = [
            name for name in (self._sampling.time_attr, self._sampling.weight_attr) if name
        ]
        source = OfData(self.data, sampled_by, self._link_type, self._sampling.is_sorted)
        if self._settings.get(_HOLD_OUT):
            source.add_edge_splits()
        return source

    @abstractmethod
    def _root_keys(self, source: Source) -> dict[str, object]:
        """The keys of `loader:` for the roots, which tell the policy what will be read."""

    @abstractmethod
    def _request(self, positions: Ids, key: tuple[int, int, int]) -> Request:
        """The request for the roots at these positions of the input."""

    @abstractmethod
    def _add_roots(self, out: Any, arrays: dict[str, Any], positions: Ids) -> None:
        """Gives a batch the attributes that lead back to the input."""

    def _open(self) -> None:
        source = self._make_source()
        size = getattr(self.batch_sampler, "batch_size", _USUAL_BATCH_SIZE)
        keys = self._sampling.keys(source) | self._root_keys(source) | {"batch_size": size}
        settings = {f"loader.{key}": value for key, value in keys.items()} | self._settings
        self._dropped = self._sampling.arrays_that_pyg_drops(source)
        self.runtime = Runtime(source.dataset, group=self._group, **settings)
        report = self.runtime.report()
        source.watch(report)
        self._source = source
        self._reads_in_place = len(source.copies) < sum(len(spec.tables) for spec in source.specs)
        self._idle.clear()
        self._views = ViewTracker()
        self._ahead = report["plan"]["pipeline"]["prefetch"] + 1
        gpus = self.runtime._gpus
        self._gpu = gpus[0] if len(gpus) == 1 else torch.cuda.current_device()

    def _reopen(self) -> None:
        logger.info("the loader's data has changed, so it is placed again")
        if self._group is not None:
            self.runtime.close()
        self._open()

    def _finish(self, source: Source, arrays: dict[str, Any], positions: Ids) -> Any:
        for label in self._dropped:
            del arrays[label]
        out = source.subgraph(arrays)
        self._add_roots(out, arrays, positions)
        return out if self.transform is None else self.transform(out)

    def __call__(self, index: DenseLike) -> Any:
        """The batch of the roots at these positions of the input, made on the calling thread. There
        is no time to check perch's copies of the tables, so it reads the tables themselves."""
        if not self._source.is_of(self.data):
            self._reopen()
        positions, source = ids_of(index, "index", copy=True), self._source
        seed = (self.generator or torch.default_generator).initial_seed()
        request = self._request(positions, (seed, self._epoch_of_calls, next(self._calls)))
        if source.copies and not self._reads_in_place:
            request = request._replace(with_tables=False)
        arrays = self.runtime._sample(request, self._gpu).torch()
        if source.copies:
            source.read_in_place(arrays)
        return self._finish(source, arrays, positions)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if not self._source.is_of(self.data) or self._source.was_edited():
            self._reopen()
        # Drawn as DataLoader draws its workers' seed, so that the shuffle which follows is PyG's.
        seed = int(torch.empty((), dtype=torch.int64).random_(generator=self.generator))
        return _Epoch(self._epoch(_RequestQueue(self._source, self.runtime, self._gpu), seed), self)

    def _take(self, queue: _RequestQueue) -> dict[str, Any]:
        """A batch follows from its request, so an epoch goes on unharmed if a tensor is shared."""
        while True:
            if queue.workers is None and queue.runtime is self.runtime and self._idle:
                queue.workers = self._idle.pop()
            try:
                return self._views.tensors_of(queue.take(self.timeout or None))
            except InvalidError:
                if not queue.source.dataset._borrowed.moved or queue.source.dataset is self.data:
                    raise
            if not self._source.is_of(self.data):
                self._reopen()
            queue.switch_to(self._source, self.runtime)

    def _epoch(self, queue: _RequestQueue, seed: int) -> Iterator[Any]:
        wanted = enumerate(self._batches)
        pending: deque[Ids] = deque()
        ahead = self._ahead
        pins = self.pin_memory and torch.cuda.is_available()
        try:
            while True:
                for number, index in itertools.islice(wanted, ahead - len(pending)):
                    pending.append(ids_of(index, "a batch of the sampler", copy=True))
                    queue.requests.append(self._request(pending[-1], (seed, 0, number)))
                if not pending:
                    break
                arrays = self._take(queue)
                out = self._finish(queue.source, arrays, pending.popleft())
                del arrays
                yield out.pin_memory() if pins else out
                del out
        except BaseException:
            queue.close()
            raise
        if self.persistent_workers and queue.workers is not None and queue.runtime is self.runtime:
            self._idle[:] = [queue.workers]
        else:
            queue.close()

    def close(self, error: BaseException | None = None) -> None:
        self._idle.clear()
        self.runtime.close(error)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
