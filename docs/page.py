"""Make docs/page.png, the solution of the README's first problem. It needs pdflatex and pdftoppm."""

import re
import subprocess
import tomllib
from pathlib import Path

import derive
from derive.documents import compile_pdf

readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
problem = derive.Problem(**tomllib.loads(re.findall(r"```toml\n(.*?)```", readme, re.DOTALL)[0]))
pdf = compile_pdf(derive.solve(problem).latex())
first_page = ["pdftoppm", "-png", "-r", "110", "-singlefile", "-x", "70", "-y", "70", "-W", "795", "-H", "1050"]
subprocess.run([*first_page, "-", Path(__file__).with_suffix("")], input=pdf, check=True)
