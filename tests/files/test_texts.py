import io
import json

import pytest

from approvals.files import kinds
from approvals.files.previews import MAX_COLUMNS, MAX_ROWS, Preview, render
from approvals.files.texts import HEAD_BYTES


@pytest.fixture
def preview_of(tmp_path):
    def preview_of(data):
        (tmp_path / "original").write_bytes(data)
        preview = render(tmp_path / "original", kinds.type_of(io.BytesIO(data)), tmp_path)
        assert Preview.stored(json.loads(json.dumps(preview.as_json()))) == preview
        return preview

    return preview_of


@pytest.mark.parametrize(
    ("encoding", "told"),
    [("utf-8", None), ("utf-8-sig", None), ("utf-16", "UTF-16"), ("cp1252", "Windows-1252")],
)
def test_files_read_the_same_however_windows_saved_them(preview_of, encoding, told):
    rows = [["name", "paid"], ["Müller", "12,50 €"], ["José", "£3"]]
    for table in (
        'name,paid\nMüller,"12,50 €"\nJosé,£3\n',
        "name;paid\r\nMüller;12,50 €\r\n;\r\nJosé;£3",
        "name\tpaid\rMüller\t12,50 €\rJosé\t£3\r",
        "sep=|\r\nname|paid\r\nMüller|12,50 €\r\nJosé|£3\r\n",
    ):
        assert preview_of(table.encode(encoding)) == Preview(rows=rows, encoding=told)
    for text in ("São João, ação", "£", "§4 ™ ½", "# coding: latin-1\nGröße"):
        assert preview_of(text.encode(encoding)) == Preview(text=text, encoding=told)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_long_text_is_cut_between_characters(preview_of, encoding):
    for shift in range(4):
        text = "a" * shift + "😀" * HEAD_BYTES
        preview = preview_of(f"\ufeff{text}".encode(encoding))
        assert preview.is_cut
        assert text.startswith(preview.text)
        assert HEAD_BYTES - 8 <= len(preview.text.encode(encoding)) <= HEAD_BYTES


def test_a_table_says_when_rows_or_columns_are_left_out(preview_of):
    def shape_of(rows, columns):
        preview = preview_of((",".join("x" * columns) + "\n").encode() * rows)
        return len(preview.rows), len(preview.rows[0]), preview.is_cut

    assert shape_of(MAX_ROWS, MAX_COLUMNS) == (MAX_ROWS, MAX_COLUMNS, False)
    assert shape_of(MAX_ROWS + 1, 2) == (MAX_ROWS, 2, True)
    assert shape_of(2, MAX_COLUMNS + 1) == (2, MAX_COLUMNS, True)


def test_half_a_row_is_never_shown(preview_of):
    row = ["Kettle", "1" * 999]
    preview = preview_of(f"{','.join(row)}\n".encode() * 100)
    assert preview.is_cut
    assert preview.rows == [row] * 65


def test_short_rows_are_filled_up(preview_of):
    preview = preview_of(b"Refunds\nitem,price\nKettle,12\n")
    assert preview.rows == [["Refunds", ""], ["item", "price"], ["Kettle", "12"]]


def test_markup_gets_no_preview(preview_of):
    assert preview_of(b"<html>Hello") == Preview(problem="Files of this type have no preview.")
