"""The scripts of the four document skills, run as their instructions say, on real files."""

import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import docx
import docx2txt
import pptx
import pypdf
import pypdfium2
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from python_calamine import CalamineWorkbook
from reportlab.pdfgen.canvas import Canvas

SKILLS = Path(__file__).parents[1] / "crates/knowhow/skills"
REPORT = """\
# Third quarter
## Sales
**R&D <costs>** fell, says [the *audit*](https://example.com/a?b=1&c=2). 売上

1. First
   - Nested
2. Second

| Region | Sales |
|---|--:|
| North<br>East | 1,200 |

5. Fifth

![Sales by region](chart.png)
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("outputs").mkdir()
    Image.new("RGB", (3000, 1500), "navy").save("chart.png")


def python(*arguments, fails=False):
    path = os.pathsep.join(map(str, SKILLS.glob("*/scripts")))
    environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert (done.returncode != 0) == fails, done.stderr
    return done.stderr if fails else done.stdout


def script(name, *arguments, fails=False):
    said = python(next(SKILLS.glob(f"*/scripts/{name}.py")), *arguments, fails=fails)
    assert "Traceback" not in said
    return said


def run_example(skill, more=""):
    python("-c", re.search(r"```python\n(.*?)```", (SKILLS / skill / "SKILL.md").read_text(), re.S)[1] + more)


def test_a_workbook_is_read_with_all_that_could_mislead():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("A1:C1", "Third | quarter\n2026")
        sheet.write_row("A3", ["00123", 0.15], book.add_format({"num_format": "0%"}))
        sheet.write("C3", date(2026, 2, 1), book.add_format({"num_format": "dd/mm/yy"}))
        sheet.write_formula("A4", "=B3*2", None, 0.3)
        sheet.write_formula("B4", "=B3*3", None, "")
        sheet.set_row(3, options={"hidden": True})
        book.add_worksheet("Old").hide()
        book.add_worksheet("Long").write_column("A1", range(1, 101))
    assert script("read_sheet", "in.xlsx", "--rows=2").splitlines() == [
        "## Sales",
        "row|A|B|C",
        r"1|Third \| quarter\n2026",
        '3|"00123"|0.15|2026-02-01',
        "4|=B3*2 -> 0.3|=B3*3 -> (no stored result)",
        "Formats: B 0%",
        "Merged: A1:C1",
        "Hidden rows: 4",
        "## Old (hidden)",
        "(no rows)",
        "## Long",
        *["row|A", "1|1", "2|2", "(95 more rows; see them with --from and --rows)"],
        *["98|98", "99|99", "100|100"],
    ]
    assert "['Sales', 'Old', 'Long']" in script("read_sheet", "in.xlsx", "--sheet=x", fails=True)


def test_a_large_workbook_is_read_in_part():
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.add_worksheet().write_column("A2", range(2, 101))
    with ZipFile("in.xlsx", "a") as archive:
        archive.writestr("padding", bytes(3_000_000))
    lines = script("read_sheet", "in.xlsx", "--from=50", "--rows=2").splitlines()
    assert lines[2:] == ["50|50", "51|51", "The file is large, so only these rows were read. It claims 100."]


@pytest.mark.parametrize(("separator", "encoding"), [(";", "utf-8-sig"), ("\t", "utf-16"), (";", "cp1252")])
def test_a_csv_is_read_as_excel_saves_it(separator, encoding):
    text = 'Sales, in €\r\nTown;Net;Tax\r\nKöln;1,5;0,3\r\n"a\r\nb";2,5;0,5\r\n'.replace(";", separator)
    Path("in.csv").write_bytes(text.encode(encoding))
    options = ["--encoding=cp1252"] * (encoding == "cp1252")
    assert not options or "--encoding" in script("read_sheet", "in.csv", fails=True)
    how, _, *rows = script("read_sheet", "in.csv", *options).splitlines()
    assert f"sep={separator!r}, encoding={encoding!r}" in how
    assert rows == ["1|Sales, in €", "2|Town|Net|Tax", "3|Köln|1,5|0,3", r"4|a\nb|2,5|0,5"]


def test_text_in_a_cell_never_becomes_a_formula():
    run_example(
        "xlsx",
        """
import pandas as pd
frame = pd.DataFrame({"=a": ["=1+1", "#N/A\\x07"], "b": [None, 2], "c": pd.Timestamp("2026-02-01", tz="UTC")})
write_table(book.create_sheet("More"), frame.columns, frame.itertuples(index=False))
book.save("outputs/sales.xlsx")""",
    )
    rows = (
        CalamineWorkbook.from_path("outputs/sales.xlsx")
        .get_sheet_by_name("More", load_merged_cells=False)
        .to_python()
    )
    assert rows == [["=a", "b", "c"], ["=1+1", "", date(2026, 2, 1)], ["#N/A", 2, date(2026, 2, 1)]]
    assert "3|Total|=SUM(B2:B2) -> (no stored result)" in script("read_sheet", "outputs/sales.xlsx")


def test_markdown_becomes_a_word_document():
    Path("in.md").write_text(REPORT)
    script("make_docx", "in.md", "out.docx")
    assert "R&D <costs> fell, says the audit. 売上" in docx2txt.process("out.docx")
    assert script("read_docx", "out.docx").splitlines() == [
        *["# Third quarter", "## Sales", "R&D <costs> fell, says the audit. 売上"],
        *["- First", "  - Nested", "- Second", "|Region|Sales|", "|North<br>East|1,200|", "- Fifth"],
        *["[drawing: Sales by region]", "Sales by region"],
    ]
    document = docx.Document("out.docx")
    assert document.paragraphs[2].runs[0].bold
    assert document.paragraphs[2].hyperlinks[0].url == "https://example.com/a?b=1&c=2"
    assert len(set(document.element.xpath("//w:numId/@w:val"))) == 3, "each list counts by itself"
    assert round(document.inline_shapes[0].width.mm) == 160
    Path("chart.png").unlink()
    assert "chart.png" in script("make_docx", "in.md", "out.docx", fails=True)


def test_a_template_needs_none_of_our_styles():
    template = docx.Document()
    template.add_paragraph("Old text")
    template.sections[0].header.paragraphs[0].text = "Acme Ltd"
    for style in [style for style in template.styles if style.name not in ("Normal", "Header")]:
        style.delete()
    template.part.drop_rel(next(key for key, rel in template.part.rels.items() if "numbering" in rel.reltype))
    template.save("theirs.docx")
    Path("in.md").write_text(REPORT)
    script("make_docx", "in.md", "out.docx", "--template=theirs.docx")
    text = script("read_docx", "out.docx")
    assert text.startswith("# Third quarter") and text.endswith("--- header\nAcme Ltd\n")


def test_tracked_changes_and_comments_are_read():
    document = docx.Document()
    paragraph = document.add_paragraph("Pay in ")
    for change in [
        "del {}><w:r><w:delText>30</w:delText></w:r></w:del",
        "ins {}><w:r><w:t>60</w:t></w:r></w:ins",
    ]:
        paragraph._p.append(parse_xml(f"<w:{change.format(nsdecls('w'))}>"))
    document.add_comment(paragraph.add_run(" days"), "Too long", author="Ana")
    document.save("in.docx")
    expected = "Pay in {-30-}{+60+} days[comment 0]\n--- comments\n[comment 0] Ana: Too long\n"
    assert script("read_docx", "in.docx") == expected


def test_text_is_replaced_across_runs_and_keeps_its_format():
    document = docx.Document()
    paragraph = document.add_paragraph("Dear ")
    paragraph.add_run("{{na").bold = True
    paragraph.add_run("m")
    paragraph.add_run("e}} & {{name}}, A or B").italic = True
    document.add_table(1, 1).cell(0, 0).text = "{{address}}"
    document.sections[0].footer.paragraphs[0].text = "For {{name}}"
    document.save("in.docx")
    changes = ["{{name}}", r"<Zoë\1>", "{{address}}", "1 High St\nLeeds", "A", "B", "B", "-A"]
    assert "'{{name}}': 3 replaced" in script("replace_text", "in.docx", "out.docx", *changes)
    runs = [
        (run.text, run.bold, run.italic) for run in docx.Document("out.docx").paragraphs[0].runs if run.text
    ]
    assert runs == [("Dear ", None, None), (r"<Zoë\1>", True, None), (r" & <Zoë\1>, B or -A", None, True)]
    assert re.search(r"1 High St\nLeeds\s+For <Zoë", docx2txt.process("out.docx"))
    assert "['absent']" in script("replace_text", "in.docx", "no.docx", "A", "B", "absent", "x", fails=True)
    assert not Path("no.docx").exists()


def test_slides_fill_real_layouts_and_overflow_is_reported():
    run_example("pptx")
    deck = pptx.Presentation("outputs/deck.pptx")
    assert [it.slide_layout.name for it in deck.slides] == ["Title Slide", "Two Content", "Title and Content"]
    assert round(deck.slide_width / deck.slide_height, 2) == 1.78
    script("replace_text", "outputs/deck.pptx", "changed.pptx", "South", "West")
    text = script("read_pptx", "changed.pptx", "--layouts")
    assert "North led\n  Two new stores\nWest was flat" in text and "North|1,200\nNotes: What to say" in text
    assert "Layout 1, Title and Content: idx 0 TITLE, idx 1 OBJECT" in text and "Warning" not in text

    crowded = """
deck = new_deck("changed.pptx")
add_slide(deck, "Lines", "A line\\n" * 16)
add_slide(deck, "Rows", [["many words " * 20, 1]] * 6)
deck.slides.add_slide(deck.slide_layouts[5])
deck.save("crowded.pptx")"""
    run_example("pptx", crowded)
    warnings = re.findall(r"Warning: '.*' (\w+ \w+)", script("read_pptx", "crowded.pptx"))
    assert warnings == ["may overflow", "runs off", "is an"]


def test_a_pdf_has_text_in_any_supported_script():
    texts = ["Ελλάδα Россия Việt <b> &amp; ≥ ₹5", "简体中文", "繁體中文", "売上です", "한국어"]
    run_example("pdf", f"SimpleDocTemplate('any.pdf').build([paragraph(text) for text in {texts}])")
    assert pypdfium2.PdfDocument("any.pdf")[0].get_textpage().get_text_range().splitlines() == texts
    assert "R&D costs fell\nRegion Sales\nŁódź 1,200" in script("read_pdf", "outputs/report.pdf")
    for text, reason in [("שלום", "can't lay out"), ("🦀", "U+1F980")]:
        assert reason in python("-c", f"import pdf_text; pdf_text.paragraph('{text}')", fails=True)


def test_a_pdf_is_read_with_its_tables_fields_and_scans():
    canvas = Canvas("plain.pdf")
    canvas.grid([100, 200, 300], [660, 680, 700])
    for x, y, text in [(105, 685, "Region"), (205, 685, "Sales"), (205, 665, "12")]:
        canvas.drawString(x, y, text)
    canvas.acroForm.checkbox(name="agreed")
    canvas.showPage()
    canvas.drawImage("chart.png", 0, 0)
    canvas.save()
    writer = pypdf.PdfWriter(clone_from="plain.pdf")
    writer.update_page_form_field_values(None, {"agreed": "/Yes"})
    writer.encrypt("sesame", algorithm="AES-256")
    writer.write("in.pdf")
    assert "needs its password" in script("read_pdf", "in.pdf", fails=True)
    text = script("read_pdf", "in.pdf", "--password=sesame", "--tables", "--png")
    assert "Region|Sales\n|12" in text and "## Page 2 of 2\n(No text" in text
    assert "Field 'agreed' = '/Yes', one of" in text
    assert Image.open("in-2.png").getpixel((9, 9)) == (0, 0, 128)
    assert "pages 1 to 2" in script("read_pdf", "plain.pdf", "--pages=3", fails=True)


@pytest.mark.parametrize("reader", ["read_sheet", "read_docx", "read_pptx", "read_pdf"])
def test_a_file_of_another_kind_is_refused_in_words(reader):
    Path("old").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with ZipFile("other", "w") as archive:
        archive.writestr("a.txt", "a")
    for name in ["old", "other"]:
        assert re.search("isn't|old .xls|can't be read", script(reader, name, fails=True))
