"""The one reader and writer of users' tables: cases, seeds, answered sheets and logs."""

from harness.tables.cells import cell_list, cell_text
from harness.tables.columns import column_key
from harness.tables.files import read_text
from harness.tables.reader import read_table
from harness.tables.writer import write_table

__all__ = ["cell_list", "cell_text", "column_key", "read_table", "read_text", "write_table"]
