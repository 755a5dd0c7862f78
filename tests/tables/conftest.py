import io

import pytest
import xlsxwriter


@pytest.fixture(scope="session")
def workbook():
    """The bytes of a workbook with the given sheets of rows."""

    def content(**sheets):
        file = io.BytesIO()
        options = {"in_memory": True, "strings_to_formulas": False, "default_date_format": "yyyy-mm-dd"}
        with xlsxwriter.Workbook(file, options | {"strings_to_urls": False}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
        return file.getvalue()

    return content
