"""Schemathesis against the service's own OpenAPI description."""

import subprocess
import sys

from tests.server.process import TOKEN, serving


def test_generated_requests_get_no_server_error(folder):
    options = {
        "--header": f"Authorization: Bearer {TOKEN}",
        "--checks": "not_a_server_error,response_schema_conformance",
        "--phases": "fuzzing",
        "--max-examples": "15",
        "--seed": "1",
        "--suppress-health-check": "all",
    }
    with serving(folder) as served:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"]
        command += [f"{name}={value}" for name, value in options.items()]
        run = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
