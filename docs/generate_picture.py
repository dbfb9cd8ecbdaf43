"""Print the README's picture of `mlimb measure`. `make docs` saves it as measure.svg."""

import io
import os
import re
import subprocess
import sys

from rich.console import Console
from rich.text import Text

WORDS = ["measure", "sample_data/machines.arff"]

environment = {**os.environ, "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "80"}
environment.pop("NO_COLOR", None)
output = subprocess.check_output([sys.executable, "-m", "mlimb_cli", *WORDS], env=environment)
console = Console(record=True, width=80, file=io.StringIO())
console.print(Text.from_ansi(output.decode().rstrip()))
svg = console.export_svg(title=" ".join(["mlimb", *WORDS]), unique_id="mlimb")
# The picture must not fetch fonts.
print(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL), end="")
