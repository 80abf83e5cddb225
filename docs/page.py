"""Make docs/page.png, the README's picture of a worked solution. It needs pdflatex and pdftoppm."""

import subprocess
from pathlib import Path

import derive
from derive.documents import compile_pdf

problem = derive.load("two_exponentials", ask=["ml", "roc"])
pdf = compile_pdf(derive.solve(problem).latex())
first_page = ["pdftoppm", "-png", "-r", "110", "-singlefile", "-x", "70", "-y", "70", "-W", "795", "-H", "1050"]
subprocess.run([*first_page, "-", Path(__file__).with_suffix("")], input=pdf, check=True)
