"""Installs into the running Python's environment with uv, which is several times quicker than pip.

uv reads none of pip's settings, so they are handed to it. If it fails, pip does the work.
"""

import ast
import os
import subprocess
import sys

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
VARIABLES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
    "constraint": "UV_CONSTRAINT",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}
HARMLESS = {"find-links", "disable-pip-version-check", "default-timeout", "timeout", "retries"}


def pip_settings():
    """As `pip install` has them: a variable beats its own section, which beats the global one."""
    lines = subprocess.check_output([*PIP, "config", "list"], text=True).splitlines()
    given = dict(line.split("=", 1) for line in lines)
    return {
        name.removeprefix(section): " ".join(ast.literal_eval(value).split())
        for section in ("global.", "install.", ":env:.")
        for name, value in given.items()
        if name.startswith(section)
    }


def install_with_uv(requirements):
    settings = pip_settings()
    if settings.keys() - VARIABLES.keys() - HARMLESS:  # Such as no-index or require-hashes.
        return False
    variables = {VARIABLES[name]: value for name, value in settings.items() if name in VARIABLES}
    links = [f"--find-links={link}" for link in settings.get("find-links", "").split()]
    # Like pip, take the best version from any index.
    uv = [sys.executable, "-m", "uv", "pip", "install", "--index-strategy=unsafe-best-match"]
    commands = ([*PIP, "install", "--quiet", "uv==0.14.0"], [*uv, "--quiet", *links, *requirements])
    return not any(subprocess.call(it, env=os.environ | variables) for it in commands)


if not install_with_uv(sys.argv[1:]):
    sys.exit(subprocess.call([*PIP, "install", "--quiet", "--no-compile", *sys.argv[1:]]))
