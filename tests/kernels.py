"""Compiles inner parts of the core, so that tests can call them."""

import ctypes
import os
import subprocess

import numpy as np

from project import ROOT

SOURCES = ROOT / "cpp" / "src"


def build_kernels(folder, interface, parts):
    """`call(name, *arguments)` for the C functions in tests/cpp/`interface`.cpp."""
    library = folder / "kernels.so"
    subprocess.run(
        [
            os.environ.get("CXX", "c++"),
            *("-std=c++17", "-shared", "-fPIC", "-pthread", "-o", library),
            *(f"-I{SOURCES}", f"-I{ROOT / 'cpp' / 'include'}"),
            ROOT / "tests" / "cpp" / f"{interface}.cpp",
            *(
                SOURCES / f"{part}.cpp"
                for part in ("support/buffer", "support/cores", "support/parallel", *parts)
            ),
        ],
        check=True,
    )
    kernels = ctypes.CDLL(str(library))

    def to_c(value):
        if isinstance(value, np.ndarray):
            return value.ctypes.data_as(ctypes.c_void_p)
        return ctypes.c_size_t(value) if isinstance(value, int) else ctypes.c_double(value)

    return lambda name, *arguments: getattr(kernels, name)(*map(to_c, arguments))
