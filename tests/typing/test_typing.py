import subprocess
import sys
from pathlib import Path


def test_ordinary_uses_pass_a_strict_type_check_and_mistakes_dont():
    uses = Path(__file__).with_name("api_uses.py")
    command = [sys.executable, "-m", "mypy", "--strict", uses]
    result = subprocess.run(command, capture_output=True, text=True, cwd=uses.parents[2], check=False)
    assert result.returncode == 0, result.stdout
