"""Asks TensorFlow's own loader to open its CUDA libraries, which takes no GPU and no driver."""

import ctypes
import glob
import json
import mmap
import os
import re
import shlex
import shutil

import tensorflow as tf

(path,) = glob.glob(os.path.join(tf.sysconfig.get_lib(), "libtensorflow_framework.so.2"))
with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
    # Its namespace differs between releases.
    symbol = re.search(rb"_ZN\w+9DsoLoader22TryDlopenCUDALibrariesEv", content).group().decode()
loader = getattr(ctypes.CDLL(path), symbol)
loader.restype = ctypes.c_size_t
# A Status is one word, which is 0 or 1 for OK. It comes back in this place, or in a register.
place = ctypes.c_size_t(2)
returned = loader(ctypes.byref(place))
status = place.value if returned == ctypes.addressof(place) else returned

# XLA aborts on a flag that it cannot read.
tf.function(lambda x: x * 2, jit_compile=True)(tf.ones(2))
flags = dict(flag.split("=", 1) for flag in shlex.split(os.environ.get("XLA_FLAGS", "")))
libdevice = flags.get("--xla_gpu_cuda_data_dir", "") + "/nvvm/libdevice/libdevice.10.bc"
found = {
    "libraries": status in (0, 1),
    "ptxas": bool(shutil.which("ptxas")),
    "libdevice": os.path.exists(libdevice),
}
print(json.dumps(found), flush=True)
