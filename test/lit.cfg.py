import os
from pathlib import Path

import lit.formats

config.name = "seqpar"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".mlir"]
config.excludes = ["Integration", "cuda"]
config.test_source_root = str(Path(__file__).parent)
config.environment["PATH"] = os.pathsep.join([*config.tool_dirs, os.environ["PATH"]])
config.substitutions.append(("%examples", f'"{Path(__file__).parents[1]}/examples"'))
config.substitutions.append(("%plugin", f'"{config.plugin}"'))
