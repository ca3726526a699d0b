"""Python environments for tests that install things."""

import site
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

#: pip with no index and no build environment: the backend is already in the outer environment. pip
#: reads the second variable backwards, as the value of its `build_isolation`.
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_CACHE_DIR": "1"}


def program_in(environment, name):
    return Path(sysconfig.get_path("scripts", "venv", vars={"base": environment})) / name


def use_inner_environment(sandbox):
    """Make the sandbox run rematch in an empty environment that also sees this one, so
    that plugins can go in.
    """
    folder = sandbox.folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": folder}))
    lines = [f"import site; site.addsitedir({path!a})\n" for path in site.getsitepackages()]
    (packages / "zz_outer.pth").write_text("".join(lines))
    sandbox.python = str(program_in(folder, "python"))
    sandbox.env |= OFFLINE


def write_wheel(folder, name, source="", *, version="1.2", requires="", target=""):
    """A plugin of one module. Writing the wheel directly saves a second of building."""
    module = name.replace("-", "_")
    path = folder / f"{module}-{version}-py3-none-any.whl"
    info = f"{module}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{module}.py": source,
        f"{info}/METADATA": metadata + f"Requires-Dist: {requires}\n" * bool(requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[rematch]\n{name} = {target or module}\n",
    }
    with ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
        wheel.writestr(
            f"{info}/RECORD", "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
        )
    return path
