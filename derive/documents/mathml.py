"""LaTeX mathematics as MathML that browsers set well."""

import html
import re
from functools import lru_cache

from latex2mathml.converter import convert

from derive.documents.text import reveal


@lru_cache(maxsize=4096)
def mathml(tex: str, display: bool) -> str:
    markup = convert(tex, display="inline").replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
    markup = markup.replace(' display="inline"', ' displaystyle="true"' if display else "")
    return re.sub(r"(?<=<mtext>)[^<]*", lambda text: html.escape(reveal(html.unescape(text[0]))), markup)
