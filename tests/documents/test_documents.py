"""Whole documents, in every style and format."""

import html
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import pytest
import sympy as sp

import derive
from derive.documents import LatexError, body, compile_pdf, escape_latex, overfull_boxes, render, render_deck
from derive.documents.formula import measure
from derive.documents.layouts import layout, template_loader
from derive.errors import InputError
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Worked, step

AWKWARD = r"R&D 50% a_b #1 \end{x} {y} <z> ~^ $5 *café* Łódź -- [a]"
KINDS = ("two_exponentials", "fish", "photon_counting", "matched_filter", "linear_discriminant", "three_levels")


@cache
def worked(name, figures=False):
    problem = derive.load(name)
    return derive.solve(problem).worked(problem.values, figures=figures)


@cache
def awkward():
    texts = {"title": AWKWARD, "statement": f"{AWKWARD}, if $mu > 0$.\n\n1. Next", "names": [AWKWARD, "- α ≥ β"]}
    problem = derive.Problem(h0="N(0, 1)", h1="N(2, 1)", costs=[[0, 2], [1, 0]], **texts)
    return derive.solve(problem).worked({})


def pdf_text(source):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    return subprocess.run(["pdftotext", "-", "-"], input=compile_pdf(source), capture_output=True).stdout.decode()


def in_document(text, kind="article"):
    packages = layout("packages.tex.j2")
    return f"\\documentclass[11pt]{{{kind}}}\n{packages}\\begin{{document}}\n{text}\n\\end{{document}}\n"


def test_the_solution_has_the_steps_of_a_textbook():
    tex = render(worked("two_exponentials"))
    steps = [
        r"\lambda_0 > \lambda_1 > 0",
        r"p(x \mid H_i) = \lambda_i e^{-\lambda_i x}",
        r"(\lambda_0 - \lambda_1) x + \ln \frac{\lambda_1}{\lambda_0}",
        r"divide by $\lambda_0 - \lambda_1 > 0$",
        r"t = \frac{\gamma + \ln(\lambda_0/\lambda_1)}{\lambda_0 - \lambda_1}",
        r"\boxed{e^{-\lambda_0 t}}",
        r"\boxed{P_{\mathrm{D}} = P_{\mathrm{FA}}^{\lambda_1/\lambda_0}}",
        r"\ln 2 \approx 0.6931",
    ]
    places = [tex.index(one) for one in steps]
    assert places == sorted(places)


@pytest.mark.parametrize("name", KINDS)
def test_every_format_is_well_formed(name):
    tex, markdown, page = (render(worked(name), "solution", format) for format in ("tex", "md", "html"))
    for text in (tex, markdown, page):
        assert not re.search(r"[\ue000-\uf8ff\U000f0000-\U000fffff]|erfc|\+ -|\\log\b|None", text)
    for formula in re.findall("<math.*?</math>", page):
        assert "\\" not in "".join(ElementTree.fromstring(formula).itertext())
    assert page.count("<math") > 10 and not re.search(r"\\[,;!{}]", markdown)


@pytest.mark.latex
@pytest.mark.parametrize("style", ["solution", "slides"])
def test_nothing_runs_off_the_page(style):
    x, a = sp.symbols("x a", real=True)
    long = sp.expand((x + a) ** 14)
    cases = sp.Piecewise(*((long / (k + 2), a < k) for k in range(6)), (sp.sqrt(long), True))
    strains = [step("sum_value", sum=a, value=one) for one in (long, sp.log(long / (1 + long)), sp.exp(long), cases)]
    fish = worked("fish", figures=True)
    whole = replace(fish, sections=(*fish.sections, Section("errors", tuple(strains))))
    assert max(overfull_boxes(render(whole, style, handout=True)), default=0) < 1


@pytest.mark.latex
def test_estimated_widths_are_close_to_those_of_tex():
    formulas = re.findall(r"\\\[ (.*) \\\]", render(worked("matched_filter")) + render(worked("fish")))
    formulas = [tex for tex in formulas if "resizebox" not in tex and measure(tex).width > 8]
    boxes = "".join(rf"\hbox to 0pt{{$\displaystyle {tex}$}}" + "\n" for tex in formulas)
    widths = overfull_boxes(in_document(r"\medmuskip=4mu " + boxes))
    assert len(widths) == len(formulas) > 5
    assert [measure(tex).width * 10.95 for tex in formulas] == pytest.approx(widths, rel=0.1)


@pytest.mark.latex
@pytest.mark.parametrize("style", ["solution", "slides"])
def test_text_comes_out_of_latex_as_typed(style):
    text = "".join(pdf_text(render(awkward(), style, handout=True)).split())
    assert text.count("".join(AWKWARD.split())) >= 3


@pytest.mark.latex
def test_no_character_stops_latex():
    characters = map(chr, [*range(0x530), *range(0x1E00, 0x2300), 0x4E2D, 0xFB01, 0x1D400, 0x1F41F])
    escaped = [text for text in map(escape_latex, characters) if "unicodetext" not in text]
    assert len(escaped) > 1500 and compile_pdf(in_document(" ".join(escaped))).startswith(b"%PDF")


def titled(title, style="question"):
    return render(Worked(ProblemRecord(title=title), ()), style)


@pytest.mark.latex
@pytest.mark.parametrize("style", ["question", "slides"])
def test_names_in_any_script_are_set_in_their_own_letters(style):
    names = ["Hương", "王伟", "김민준", "Пётр", "Γιώργος", "Łukasz", "Straße"]
    text = pdf_text(titled(" & ".join(names), style)).replace(" ", "")
    assert all(name in text for name in names)


@pytest.mark.latex
def test_a_letter_that_no_font_has_is_named():
    with pytest.raises(LatexError, match="No installed font has \U00016fe1"):
        compile_pdf(titled("\U00016fe1"))


def test_only_a_document_that_needs_lualatex_asks_for_it(monkeypatch):
    assert "lualatex" not in titled("Zoë Dvořák, α ≥ β")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LatexError, match="needs LuaLaTeX, which is not installed"):
        compile_pdf(titled("王伟"))


def test_text_stays_text_in_html_and_markdown():
    page = render(awkward(), "solution", "html")
    assert f"<h1>{html.escape(AWKWARD)}</h1>" in page and "<z>" not in page
    assert "<svg" in page and not re.search(r"""(src|href)=["'](?!#|data:)|<script|<link""", page)
    markdown_it = pytest.importorskip("markdown_it")
    shown = markdown_it.MarkdownIt().enable("table").render(render(awkward(), "question", "md"))
    assert f"<h1>{html.escape(AWKWARD)}</h1>" in shown and "<p>1. Next</p>" in shown


def test_markdown_can_link_to_its_pictures():
    kept = {}
    markdown = render(awkward(), format="md", keep_picture=lambda name, png: kept.setdefault(name, png) and name)
    assert kept and all(png.startswith(b"\x89PNG") and f"]({name})" in markdown for name, png in kept.items())


def test_slides_reveal_steps_and_a_handout_does_not():
    slides = render(worked("two_exponentials"), "slides")
    assert r"\onslide<2->" in slides and re.search(r"\\uncover<\d+->", slides) and "handout" not in slides
    assert ",handout]" in render(worked("two_exponentials"), "slides", handout=True)


def test_a_deck_has_a_section_for_each_problem():
    deck = render_deck("A & B", [("First", worked("two_exponentials")), ("Second", worked("fish"))])
    assert deck.count(r"\section{") == 2 and deck.count(r"\documentclass") == 1 and r"A \& B" in deck


def test_a_question_gives_the_values_and_no_answer():
    problem = derive.load("two_exponentials")
    for tex in (render(worked("two_exponentials"), "question"), body(Worked(problem, ()), "question")):
        assert r"\lambda_0 = 2" in tex and "boxed" not in tex and r"\ln" not in tex


@pytest.mark.latex
def test_pieces_of_two_problems_share_a_frame():
    macros = [render(worked(name), "macros") for name in ("two_exponentials", "fish")]
    used = " ".join(f"{name}\\par" for text in macros for name in re.findall(r"\\newcommand\{(\\\w+)\}", text))
    assert r"\newcommand{\twoExponentialsMlPfa}{\ensuremath{0.25}}" in macros[0]
    fragment = render(worked("two_exponentials", figures=True), "fragment")
    assert "documentclass" not in fragment
    frames = f"\\begin{{frame}}[allowframebreaks]\n{fragment}\\end{{frame}}"
    assert max(overfull_boxes(in_document("".join(macros) + frames, "beamer")), default=0) < 5
    assert compile_pdf(in_document("".join(macros) + used + fragment)).startswith(b"%PDF")


def test_notation():
    gaussian = worked("scalar_gaussian")
    tex = render(gaussian, notation="statistics")
    assert all(word in tex for word in (r"\alpha", "power", r"\Phi", "eject $H_0$"))
    assert r"\mathrm{FA}" not in tex and not re.search(r"Q(\(|\\!|\^)", tex)
    tex = render(gaussian, notation={"t": r"\eta", "P_FA": "P_F", "A": r"\mu", "H1": "H_a"})
    assert r"\frac{\eta - \mu}{\sigma}" in tex and "P_F = " in tex and "H_1" not in tex


def test_a_misspelt_symbol_is_named():
    problem = replace(derive.load("two_exponentials"), notation={"lambda_7": "a"})
    with pytest.raises(InputError, match="no symbol named lambda_7"):
        render(Worked(problem, ()))


def test_our_symbols_step_aside():
    problem = derive.Problem(h0="N(0, L^2)", h1="N(alpha, L^2)", assume=["alpha > 0"], notation="statistics")
    tex = derive.solve(problem).latex()
    assert r"\mathrm{LLR}(x)" in tex and r"P_{\mathrm{FA}}" in tex


def test_a_course_has_its_own_templates(tmp_path):
    (tmp_path / "steps").mkdir()
    (tmp_path / "preamble.tex.j2").write_text("\\usepackage{course}\n")
    (tmp_path / "steps" / "mine.j2").write_text("<% macro title_ratio() %>Evidence<% endmacro %>")
    tex = render(worked("two_exponentials"), templates=tmp_path)
    assert r"\usepackage{course}" in tex and "2. Evidence" in tex and "3. Threshold" in tex


def test_a_macro_that_uses_what_its_step_lacks_is_named(tmp_path):
    (tmp_path / "steps").mkdir()
    macro = "<% macro title_ratio(inside, word='Evidence') %><< word >><% if inside %>!<% endif %><% endmacro %>"
    (tmp_path / "steps" / "mine.j2").write_text(macro)
    with pytest.raises(InputError, match=r"mine.j2, line 1: the step title_ratio has no 'inside'"):
        render(worked("two_exponentials"), templates=tmp_path)


@pytest.mark.parametrize("text", ["\n<% if %>", "\n<< no_such_name >>"])
def test_a_fault_in_a_template_is_given_with_its_place(tmp_path, text):
    (tmp_path / "document.tex.j2").write_text(text)
    with pytest.raises(InputError, match=r"document.tex.j2, line 2"):
        render(worked("two_exponentials"), templates=tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"style": "poster"},
        {"style": "slides", "format": "md"},
        {"notation": "physics"},
        {"templates": "no such folder"},
        {"style": "macros", "prefix": "p1"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        render(worked("two_exponentials"), **options)


def test_each_rule_is_worded_once():
    loader = template_loader(None)
    files = [name for name in loader.list_templates() if name.startswith("steps/")]
    sources = (loader.get_source(None, name)[0] for name in files)
    rules = [rule for source in sources for rule in re.findall(r"(?m)^<%-? macro ([a-z]\w*)", source)]
    assert len(rules) > 50 and sorted(rules) == sorted(set(rules))


@pytest.mark.latex
def test_a_latex_failure_shows_the_lines_that_matter():
    with pytest.raises(LatexError) as failure:
        compile_pdf("\\documentclass{article}\n\\begin{document}\n\\nosuchcommand\n\\end{document}")
    assert "Undefined control sequence" in str(failure.value) and r"l.3 \nosuchcommand" in str(failure.value)
    assert len(str(failure.value).splitlines()) < 6


def test_without_latex_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LatexError, match="not installed"):
        compile_pdf("")


def test_a_solution_shows_its_formulas_at_a_prompt_and_in_a_notebook():
    solution = derive.solve(derive.load("two_exponentials"))
    assert "  roc = P_FA^(lambda_1/lambda_0)" in repr(solution).splitlines()
    assert r"\boxed" in solution._repr_markdown_()
