# SPDX-License-Identifier: MIT
"""The Python package's extension, which has libkshelf built in. The rest is in pyproject.toml."""
from glob import glob
from pathlib import Path

from setuptools import Extension, setup

DIRECTORIES = ["userspace-tool/python", "userspace-tool/lib"]
VERSION = Path("VERSION").read_text().strip()


def files(pattern: str) -> list[str]:
    return sorted(file for directory in DIRECTORIES for file in glob(f"{directory}/{pattern}"))


setup(
    ext_modules=[Extension(
        "kshelf._kshelf",
        sources=files("*.c"),
        depends=[*files("*.h"), *glob("module/include/uapi/linux/*.h"), "VERSION"],
        include_dirs=["module/include/uapi", "userspace-tool/lib"],
        define_macros=[("_GNU_SOURCE", "1"), ("KSHELF_VERSION", f'"{VERSION}"')],
        extra_compile_args=["-std=gnu2x", "-fvisibility=hidden", "-fno-plt"],
        libraries=["m"],
    )],
    options={"build": {"build_base": "build/setuptools"}},
)
