"""The command line as a real process, which a test can disturb in the middle of its work."""

import json
import os
import subprocess
import sys
import time


def run_disturbed(stack, verb, words, lines, disturb):
    """Run a command on the stack, and call `disturb(process)` after that many lines of progress.

    If `disturb` returns True, the command is run again. The last run must succeed.
    """
    (clouds := stack.folder / "clouds.yaml").write_text(json.dumps({"clouds": {"it": stack.api.config}}))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
    environment |= {"OS_CLIENT_CONFIG_FILE": str(clouds), "OS_CLOUD": "it", "TRUEUP_STATE": stack.session.state}
    command = [sys.executable, "-m", "trueup", verb, stack.name, *words, "--yes"]
    command += ["--allow-data-loss", "*"] if verb == "destroy" else []
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        for _ in range(lines):
            run.stderr.readline()
        again = disturb(run)
        said = run.stderr.read()
    print(verb, "ended with", run.returncode)
    assert again or run.returncode == 0, said
    if again and (verb != "destroy" or stack.exists):
        resumed = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert resumed.returncode == 0, resumed.stderr


def killer(request, dice):
    """Return a `disturb` that sends SIGKILL after a random moment."""

    def kill(run):
        time.sleep(dice.uniform(0, 0.4 if request.config.getoption("--cloud") else 0.01))
        run.kill()
        return True

    return kill
