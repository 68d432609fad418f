"""What loading the client costs."""

import subprocess
import sys

import pytest
import waypost_client

OPTIONAL = {"django", "google", "langchain", "langgraph", "temporalio", "pydantic"}


def packages_loaded_by(statement):
    script = (
        f"import sys; before = set(sys.modules); {statement}; "
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_importing_the_client_loads_no_integration_and_no_django():
    loaded = packages_loaded_by("from waypost_client import *; import waypost_client.testing")

    assert ("httpx" in loaded, OPTIONAL & loaded) == (True, set())


def test_the_hook_loads_nothing_that_is_slow_to_import():
    loaded = packages_loaded_by("import waypost_client.hooks.approval")

    assert loaded - sys.stdlib_module_names == {"simplejson", "waypost_client"}
    assert "asyncio" not in loaded


def test_the_hook_needs_no_other_package_to_deny():
    loaded = packages_loaded_by("import waypost_client.hooks.command")

    assert loaded - sys.stdlib_module_names == {"waypost_client"}


def test_names_that_are_loaded_late_are_listed_and_others_are_missing():
    assert set(waypost_client.__all__) <= set(dir(waypost_client))
    with pytest.raises(AttributeError, match="'Clint'"):
        waypost_client.Clint  # noqa: B018
