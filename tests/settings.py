"""The real settings, shut off from this machine's own configuration and from the network.

The suite runs on SQLite, or on PostgreSQL when TEST_DATABASE_URL is set.
"""

import atexit
import gc
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

# This is the first of the suite's modules to load. Compiling the libraries anew in each run, and
# looking for garbage after every 700 new objects, would each cost more than many tests do.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(50_000)

_folder = Path(tempfile.mkdtemp(prefix="waypost-tests-"))
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
_guard = Path(__file__).parent / "support" / "guard"

for _name in list(os.environ):
    _is_ours = _name.startswith(
        ("WAYPOST_", "CELERY_", "GOOGLE_", "GEMINI_", "GCE_", "OTEL_", "LANGSMITH_", "LANGCHAIN_")
    ) or _name.startswith(("AWS_", "STORAGE_EMULATOR_"))
    if _is_ours or _name in ("DATABASE_URL", "EMAIL_URL", "PORT"):
        del os.environ[_name]
os.environ.update(
    WAYPOST_DATA_DIR=str(_folder),
    WAYPOST_FILES_URL=str(_folder / "files"),
    NO_GCE_CHECK="true",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    NO_PROXY="127.0.0.1,localhost",
    GOOGLE_API_USE_CLIENT_CERTIFICATE="false",
    # Where google-auth would find a developer's own gcloud sign-in.
    CLOUDSDK_CONFIG=str(_folder),
    LOOPBACK_GUARD_LOG=str(_folder / "beyond-loopback"),
    # What was there may name a second checkout, whose servers must run its own code.
    PYTHONPATH=os.pathsep.join(filter(None, [str(_guard), os.environ.get("PYTHONPATH")])),
    NODE_COMPILE_CACHE=str(Path(__file__).parents[1] / ".node_cache"),
    NODE_OPTIONS=f'--require "{_guard / "loopback.cjs"}"',
)
if _url := os.environ.get("TEST_DATABASE_URL"):
    os.environ.update(DATABASE_URL=_url, WAYPOST_SECRET_KEY="only-for-tests")
runpy.run_path(str(_guard / "sitecustomize.py"))

from waypost.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each new test client lists every static file first. Real servers still do.
WHITENOISE_AUTOREFRESH = True
