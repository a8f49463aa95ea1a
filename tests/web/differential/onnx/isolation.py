"""Some odd graphs crash onnxruntime, so it runs in a process that can be replaced."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self, TypeVar

T = TypeVar("T")


class Crashed(Exception):
    pass


class Worker:
    def __enter__(self) -> Self:
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.shutdown()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return self.pool.submit(function, *arguments).result()
        except BrokenProcessPool as error:
            self.__exit__()
            self.__enter__()
            raise Crashed("onnxruntime crashed") from error
