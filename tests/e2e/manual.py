"""Running the commands that the manual shows, as a reader would type them."""

import re

from harness import ANY_STATUS

GIT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_AUTHOR_NAME": "Test", "GIT_COMMITTER_NAME": "Test",
       "GIT_AUTHOR_EMAIL": "test@example.invalid", "GIT_COMMITTER_EMAIL": "test@example.invalid"}


def type_in(kerf, line, cwd=None, **environment):
    """Runs a line in bash, with this Kerf on the PATH."""
    env = {**GIT, "PATH": f"{kerf.path.parent}:/usr/bin:/bin", "BROWSER": "true",
           "XDG_CACHE_HOME": str(kerf.cwd / "cache"), **environment}
    result = kerf.run_program("bash", "-c", line, cwd=cwd or kerf.cwd, env=env, status=ANY_STATUS,
                              timeout=400)
    # A verdict on time is the machine's to give.
    fine = (0, 1) if re.match(r"kerf (bench|check) ", line) else (0,)
    assert result.returncode in fine, f"{line}\n{result.stdout}\n{result.stderr}"
    return result
