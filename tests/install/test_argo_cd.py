"""The real Argo CD. Its controller can only listen on every address, so it gets a network that has only loopback."""

import os
import subprocess
import sys

import pytest

from gitops.localcluster.binaries import control_plane_binaries
from tests.install.argo_cd import programs
from tests.support.programs import require
from tests.support.repos import ROOT


@pytest.mark.timeout(600)
def test_the_application_of_install_md_installs_heals_and_leaves_the_teams(installed, tmp_path):
    require("bwrap")
    # Nothing can be downloaded in there.
    programs()
    control_plane_binaries()
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    story = [sys.executable, "-m", "pytest", f"--basetemp={tmp_path}", "tests/install/argo_cd_story.py"]
    env = os.environ | {"INSTALLED_PREFIX": str(installed.prefix)}
    result = subprocess.run([*sandbox, *story], cwd=ROOT, env=env, capture_output=True, text=True)
    assert (result.returncode, " 1 passed " in result.stdout) == (0, True), result.stdout + result.stderr
