"""Builds the plugin with Cargo, and puts it in the wheel where VapourSynth looks for plugins."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def build_library(folder: str) -> Path:
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    messages = (json.loads(line) for line in printed.splitlines())
    ours = (it for it in messages if it.get("target", {}).get("name") == "heddle_vapoursynth")
    files = (Path(name) for it in ours for name in it.get("filenames", []))
    return next(it for it in files if it.suffix in {".so", ".dylib", ".dll"})


class PluginHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """`HEDDLE_PLUGIN` names a library that has been built already."""
        library = Path(os.environ.get("HEDDLE_PLUGIN") or build_library(self.root))
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["force_include"][str(library)] = f"vapoursynth/plugins/heddle/{library.name}"
