import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def start(pytestconfig):
    """Starts a Python script in a process of its own, with more environment variables."""
    started = []

    def start(script, path=(), **environment):
        paths = [*map(str, path), str(pytestconfig.rootpath), os.environ.get("PYTHONPATH", "")]
        started.append(
            subprocess.Popen(
                [sys.executable, "-c", textwrap.dedent(script)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def python(start):
    """Runs a script to its end, and returns the words that it printed."""

    def python(script, **options):
        process = start(script, **options)
        output = process.communicate(timeout=900)[0]
        assert process.returncode == 0, output
        return output.split()

    return python
