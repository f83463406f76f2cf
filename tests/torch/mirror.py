"""Runs regions on fusejit's CUDA device while PyTorch stays on the CPU.

PyTorch cannot use the simulated GPU, so this stands in for its CUDA side. Each storage that a
region touches gets a twin on the device, aliases and strides included, and DLPack's table answers
with the twin's address. All copies go to a stream that is ordered with no other, so a region that
ran on another stream would read memory that was never written. The rest is the product's code.
"""

import ctypes as c
import threading
from contextlib import contextmanager

import torch

import fusejit as fj
from fusejit.torch._hosts import CudaHost

CUDA, NON_BLOCKING = 2, 1
TABLE_NAME = b"dlpack_exchange_api"


class Array(c.Structure):
    """The start of a DLTensor."""

    _fields_ = (("data", c.c_void_p), ("device", c.c_int32))


Describe = c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(Array))


class Table(c.Structure):
    _fields_ = (("header_and_others", c.c_void_p * 5), ("describe", Describe))


def python_function(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


new_capsule = python_function("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
pointer_in = python_function("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
REAL = Table.from_address(pointer_in(CudaHost.exchange_api, TABLE_NAME))


def take_faults():
    """Those that the simulated GPU has seen, which else fail the process."""
    faults = []
    take = c.CFUNCTYPE(None, c.c_char_p, c.c_void_p)(lambda fault, _: faults.append(fault.decode()))
    c.CDLL("libcuda.so.1").fusejit_sim_take_faults(take, None)
    return faults


class Gpu:
    """The driver, as another library in the process uses it."""

    def __init__(self):
        fj.zeros(0, device="cuda")  # starts the driver
        self.driver = c.CDLL("libcuda.so.1")
        self.context = self.make("cuDevicePrimaryCtxRetain", 0)
        self.lock = threading.RLock()
        self.is_captured = False
        self.twins = {}
        with self.current():
            self.stream = self.make("cuStreamCreate", NON_BLOCKING)
        self.table = Table(REAL.header_and_others, Describe(self.describe))

    def close(self):
        with self.current():
            self.call("cuStreamDestroy_v2", self.stream)
        self.call("cuDevicePrimaryCtxRelease_v2", 0)

    def call(self, name, *words):
        assert getattr(self.driver, name)(*map(c.c_void_p, words)) == 0, name

    def make(self, name, *words):
        result = c.c_void_p()
        self.call(name, c.addressof(result), *words)
        return result.value

    @contextmanager
    def current(self):
        with self.lock:
            self.call("cuCtxPushCurrent_v2", self.context)
            try:
                yield
            finally:
                self.make("cuCtxPopCurrent_v2")

    def add_twin(self, tensor):
        storage = tensor.untyped_storage()
        twin = self.make("cuMemAlloc_v2", max(storage.nbytes(), 1))
        self.twins[storage.data_ptr(), storage.nbytes()] = twin
        return twin

    def copy(self, tensor, to_device):
        """The whole storage, and without waiting."""
        storage = tensor.untyped_storage()
        host, size = key = storage.data_ptr(), storage.nbytes()
        if size > 0:
            twin = self.twins.get(key) or self.add_twin(tensor)
            name, ends = ("HtoD", (twin, host)) if to_device else ("DtoH", (host, twin))
            self.call(f"cuMemcpy{name}Async_v2", *ends, size, self.stream)

    def free_twins(self):
        self.call("cuStreamSynchronize", self.stream)
        while self.twins:
            self.call("cuMemFree_v2", self.twins.popitem()[1])

    def describe(self, tensor, array):
        try:
            REAL.describe(tensor, array)
        except (BufferError, RuntimeError, TypeError):
            return -1
        array[0].device = CUDA
        if array[0].data:
            storage = tensor.untyped_storage()
            key = storage.data_ptr(), storage.nbytes()
            if key not in self.twins:
                self.copy(tensor, to_device=True)
            array[0].data += self.twins[key] - storage.data_ptr()
        return 0


class MirrorHost(CudaHost):
    def __init__(self, gpu):
        super().__init__(0)
        self.gpu = gpu
        self.exchange_api = new_capsule(c.addressof(gpu.table), TABLE_NAME, None)

    def allocate(self, shape, strides, dtype):
        tensor = torch.empty_strided(shape, strides, dtype=dtype, device="cpu")
        if tensor.numel() > 0:
            self.gpu.add_twin(tensor)
        return tensor

    def current_stream(self):
        return self.gpu.stream, self.gpu.is_captured

    def run(self, region, arguments, body):
        with self.gpu.current():
            try:
                results = super().run(region, arguments, body)
                for result in results if isinstance(results, list) else ():
                    self.gpu.copy(result, to_device=False)
                return results
            finally:
                self.gpu.free_twins()
