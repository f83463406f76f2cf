# ruff: noqa: F821 (lit defines `config` and `lit_config`)
import os
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).parent
build = Path(lit_config.params["build"])
device = os.environ.get("FUSEJIT_DEVICE", "cpu")

config.name = f"fusejit on {device}"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["tools"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "lit" / device)

tools = [str(build / "bin"), lit_config.params["llvm"], os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(tools)
config.environment["FUSEJIT_DEVICE"] = device
config.environment["FUSEJIT_CACHE_DIR"] = str(build / "lit" / device / "cache")
config.substitutions.append(("%npy", f"{sys.executable} {here}/tools/npy.py"))
config.substitutions.append(("%digits", f"{sys.executable} {here}/tools/digits.py"))
config.substitutions.append(("%root", str(here.parent.parent)))
config.substitutions.append(("%device", device))
if "nvtx_tool" in lit_config.params:
    config.available_features.add("nvtx")
    config.substitutions.append(("%nvtx_tool", lit_config.params["nvtx_tool"]))
