import numpy as np
import pytest
import xlsxwriter

from derive.errors import InputError
from derive.fitting.data import read_data

CLEAN = "length,weight,kind\n1.5,1200.25,cod\n-2.25,980,cod\n3,2500.5,hake\n4.75,3100,hake\n"
X = [[1.5, 1200.25], [-2.25, 980], [3, 2500.5], [4.75, 3100]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, name="fish.csv", label="kind", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_data(path, label, **options)

    return read


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "line ends": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("3100", "3.100"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200").replace("3100", "3 100"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("3100", '"3,100"'),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"').replace("4.75", '"4,75"'),
    "title with commas": "\ufeffFish, by kind, 2020\n\n" + EUROPEAN,
    "title that names the label": "Fish,kind\n" + EUROPEAN,
    "padded title": "Fish;;\n;;\n" + EUROPEAN + ";;\n;;\n",
    "separator line": "sep=;\n" + EUROPEAN,
    "blank rows": CLEAN.replace("cod\n", "cod\n\n  \n,,\n"),
    "spaces and case": CLEAN.replace(",", " , ").replace("kind", "KIND"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "exponent": EUROPEAN.replace("980", "9,8E+02"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": ("Größe à 5 €\n" + EUROPEAN).encode("cp1252"),
    "percentages": CLEAN.replace("1.5", "150%")
    .replace("-2.25", "-225 %")
    .replace("\n3", "\n300%")
    .replace("4.75", "475%"),
    "dollars": CLEAN.replace("1.5", "$1.50").replace("-2.25", "($2.25)").replace("4.75", " $ 4.75 "),
    "negative dollars": CLEAN.replace("-2.25", "-$2.25"),
    "euros": EUROPEAN.replace("1200,25", "1.200,25 €").replace("980", "980,00\u00a0€"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_spreadsheets_save_it_reads_like_a_clean_one(read, text):
    data = read(text)
    assert (data.x.tolist(), data.y.tolist()) == (X, [0, 0, 1, 1])
    assert (data.features, data.classes, data.notes) == (("length", "weight"), ("cod", "hake"), ())


REFUSED = {
    "empty": ("", "empty"),
    "header only": ("length,kind\n", "no rows"),
    "no such label": (CLEAN.replace("kind", "sort"), "Its columns are: length, weight, sort"),
    "two labels": (CLEAN.replace("weight", "kind"), "2 columns are named"),
    "empty cell": (CLEAN.replace("980", ""), "Data row 2 .* nothing under 'weight'"),
    "word": (CLEAN.replace("980", "n/a"), "'n/a', which is not a finite number"),
    "infinity": (CLEAN.replace("980", "inf"), "not a finite number"),
    "comment sign": (CLEAN.replace("-2.25", "#N/A"), "'#N/A'"),
    "totals": (CLEAN + "7,7780.75,\n", "Data row 5 .* nothing under 'kind'"),
    "class of one": (CLEAN + "7,7780.75,Total\n", "Only one row has 'Total'"),
    "long row": (CLEAN.replace("1.5", "1,5"), "more cells than the header"),
    "short row": (CLEAN.replace("980,", ""), "Data row 2"),
    "open quote": (CLEAN.replace("980,cod", '980,"cod') + '5,6,hake"\n', "quote"),
    "quote never closed": (CLEAN + '5,6,"cod\n7,8,cod\n9,1,hake\n', "quote"),
    "two spellings": (CLEAN.replace("980,cod", "980,Cod"), "one class or two"),
    "one class": (CLEAN.replace("hake", "cod"), "there are 1"),
    "two readings": ("w;kind\n1.200;a\n980;a\n2.500;b\n3.100;b\n", "--decimal"),
    "not text": (CLEAN.encode("utf-16-le"), "--encoding"),
    "some percentages": (CLEAN.replace("1.5", "1.5%"), "one unit"),
    "two currencies": (CLEAN.replace("1.5", "$1.5").replace("4.75", "4.75 €"), "one unit"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_options_settle_what_the_file_leaves_open(read):
    assert read(REFUSED["two readings"][0], decimal=",").x.ravel().tolist() == [1200, 980, 2500, 3100]
    assert read(REFUSED["two readings"][0], decimal=".").x.ravel().tolist() == [1.2, 980, 2.5, 3.1]
    assert read(CLEAN.replace("cod", "треска").encode("cp1251"), encoding="windows-1251").classes[1] == "треска"
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").x.tolist() == X


def test_what_is_left_out_is_counted(read):
    data = read(CLEAN + "1,,cod\n2,3,\n5,6,eel\n", classes=["hake,cod"], drop_incomplete=True)
    assert (data.x.tolist(), data.y.tolist(), data.classes) == (X, [1, 1, 0, 0], ("hake", "cod"))
    assert "1 rows of classes" in data.notes[0] and "2 of the rows as incomplete" in data.notes[1]


def test_a_fault_far_down_is_found(read):
    with pytest.raises(InputError, match="Data row 30001"):
        read("v,kind\n" + "1,a\n2,b\n" * 15000 + "1,5,a\n")


def test_row_numbers_and_text_are_no_features_unless_asked_for(read):
    text = "No,day,v,kind\n1,Mon,5,a\n2,Tue,3,a\n3,Wed,8,b\n4,Thu,6,b\n"
    data = read(text)
    assert data.features == ("v",) and "'No' (row numbers), 'day' (text)" in data.notes[0]
    assert read(text, features=["v,no"]).x[:, 1].tolist() == [1, 2, 3, 4]


def test_numeric_labels_are_classes_by_value(read):
    data = read("v,kind\n5,10\n3,10.0\n8,2\n6,2\n")
    assert (data.classes, data.y.tolist()) == (("2", "10"), [1, 1, 0, 0])


@pytest.mark.parametrize("name", ["fish[1].csv", "fish*.csv", "it's; --.csv", "kind=eel/fish.csv"])
def test_a_path_is_no_pattern_and_no_query(read, name):
    read(CLEAN.replace("980", "1"), "fish1.csv")
    assert read(CLEAN, name).x.tolist() == X


def test_the_split_is_seeded_and_takes_its_share_of_each_class(read):
    data = read("v,kind\n" + "".join(f"{row},{'ab'[row < 20]}\n" for row in range(100)))
    training, held = data.split(0.25, 3)
    assert held.counts.tolist() == [20, 5]
    assert sorted(np.r_[training.x, held.x].ravel()) == list(range(100))
    assert held.x.tolist() == data.split(0.25, 3)[1].x.tolist() != data.split(0.25, 4)[1].x.tolist()


def test_a_workbook_reads_like_its_text(tmp_path):
    def save(*sheets):
        with xlsxwriter.Workbook(tmp_path / "fish.xlsx") as book:
            book.add_worksheet("Empty")
            for sheet in map(book.add_worksheet, sheets):
                for place, row in enumerate([["Catch"], ["length", "weight", "kind"]]):
                    sheet.write_row(place, 1, row)
                for place, row in enumerate(X):
                    sheet.write_row(place + 2, 1, [*row, place // 2])
        return tmp_path / "fish.xlsx"

    data = read_data(save("May"), "kind")
    assert (data.x.tolist(), data.classes) == (X, ("0", "1"))
    with pytest.raises(InputError, match="'May', 'June'.*--sheet"):
        read_data(save("May", "June"), "kind")
    assert read_data(tmp_path / "fish.xlsx", "kind", worksheet="june").x.tolist() == X


def test_a_broken_workbook_is_refused(read):
    with pytest.raises(InputError, match="workbook"):
        read(CLEAN, "fish.xlsx")
