import json
import subprocess
import sys

from purvey.testing._launchers import write_launcher


def test_a_launcher_passes_on_its_words_its_arguments_and_the_exit_status(tmp_path):
    program = tmp_path / "a & b's %PATH% $HOME.py"
    program.write_text("import json, sys; print(json.dumps(sys.argv)); sys.exit(3)")
    launcher = write_launcher(tmp_path / "pulumi-resource-a", [sys.executable, program])
    done = subprocess.run([launcher, "-v=9", "127.0.0.1:1"], capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (3, [str(program), "-v=9", "127.0.0.1:1"])
